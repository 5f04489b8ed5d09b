openapi: 3.1.0
info: {title: Bodies, version: "1"}
security: [{key: []}, {login: [write]}]
paths:
  /a:
    post:
      operationId: sendForm
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {deep: {type: object}, json: {}}}
            encoding: {deep: {style: deepObject}, json: {contentType: application/json}}
    put:
      operationId: sendParts
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {file: {type: string, format: binary}, list: {type: array}}}
            encoding: {file: {contentType: "image/png, image/*"}, list: {explode: true}}
    patch:
      operationId: sendBytes
      requestBody: {required: true, content: {image/*: {}}}
      responses: {"202": {description: Later, headers: {Location: {schema: {type: string}}}}}
components:
  securitySchemes:
    key: {type: apiKey, in: header, name: X-Key}
    login:
      type: oauth2
      flows: {clientCredentials: {tokenUrl: "https://api.example.test/token", scopes: {write: All}}}
