openapi: 3.0.3
info:
  title: Shop
  version: "2"
servers:
  - url: https://{region}.shop.example.com
    variables:
      region: {default: eu, enum: [eu, us]}
security:
  - login: []
  - apiKey: []
paths:
  /stores/{store}/refunds:
    parameters:
      - {name: store, in: path, required: true, schema: {type: string}}
    get:
      operationId: listRefunds
      summary: List refunds
      tags: [refunds]
      parameters:
        - name: created
          in: query
          style: deepObject
          schema:
            type: object
            properties:
              after: {type: string, format: date}
      responses:
        "200":
          description: The refunds.
          content:
            application/json:
              example: [{id: r1, amount: 1200, card: {last4: "0000", pin: "1234"}}]
              schema:
                type: array
                items:
                  type: object
                  properties:
                    card:
                      type: object
                      properties:
                        pin: {type: string, format: password}
    post:
      operationId: createRefund
      summary: Refund an order
      description: Sends money back to the **original** card. See [refunds](https://shop.example.com/docs).
      tags: [refunds]
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding:
              metadata: {style: deepObject, explode: true}
            schema:
              type: object
              required: [order]
              properties:
                order: {type: string}
                amount: {type: integer, minimum: 0, exclusiveMinimum: true, description: In cents. The default is all of it.}
                note: {type: string, nullable: true}
                metadata: {type: object, additionalProperties: {type: string}}
      responses:
        "200": {description: The refund.}
components:
  securitySchemes:
    login: {type: http, scheme: basic}
    apiKey: {type: apiKey, in: header, name: X-Api-Key}
