openapi: 3.2.0
info: {title: Styles, version: "1"}
servers: [{url: "https://{host}.example.test/v1", variables: {host: {default: api}}}]
paths:
  /a/{simple}/{label}/{matrix}.{reserved}:
    get:
      operationId: inPath
      parameters:
        - {name: simple, in: path, required: true, schema: {}}
        - {name: label, in: path, required: true, style: label, explode: true, schema: {}}
        - {name: matrix, in: path, required: true, style: matrix, explode: true, schema: {}}
        - {name: reserved, in: path, required: true, allowReserved: true, schema: {}}
  /b/{+rest}/end?fixed={value}:
    get: {operationId: inSegments}
  /c:
    get:
      operationId: inQuery
      parameters:
        - {name: form, in: query, allowReserved: true, schema: {}}
        - {name: pipes, in: query, style: pipeDelimited, schema: {type: array}}
        - {name: deep, in: query, style: deepObject, schema: {type: object}}
        - {name: json, in: query, content: {application/json: {schema: {}}}}
        - {name: head, in: header, explode: true, schema: {}}
        - {name: crumb, in: cookie, schema: {}}
        - {name: raw, in: cookie, style: cookie, schema: {}}
    query:
      operationId: asQuery
      parameters:
        - name: whole
          in: querystring
          content: {application/x-www-form-urlencoded: {schema: {type: object}}}
