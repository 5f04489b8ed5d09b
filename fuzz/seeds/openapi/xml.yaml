openapi: 3.2.0
info: {title: Xml, version: "1"}
paths:
  /a:
    post:
      operationId: sendXml
      requestBody:
        content:
          application/xml:
            schema:
              type: object
              xml: {name: order, prefix: o, namespace: "urn:o"}
              properties:
                id: {type: integer, xml: {attribute: true}}
                lang: {type: string, xml: {attribute: true, prefix: l, namespace: "urn:l"}}
                note: {type: [string, "null"], xml: {nodeType: text}}
                lines: {type: array, xml: {wrapped: true}, items: {xml: {name: line}}}
                inline: {type: object, xml: {nodeType: none}}
