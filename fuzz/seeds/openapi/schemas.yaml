openapi: 3.1.0
info: {title: Schemas, version: "1"}
paths:
  /a:
    post:
      operationId: sendJson
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}
components:
  schemas:
    Node:
      type: object
      required: [code, kind]
      dependentRequired: {code: [size]}
      additionalProperties: false
      properties:
        id: {type: string, format: uuid, readOnly: true}
        code: {type: string, pattern: "^[A-Z]{2}-\\d+$", minLength: 6, description: A code.}
        size: {type: number, exclusiveMinimum: 0, maximum: 9, multipleOf: 0.5, default: 1}
        kind: {$ref: "#/components/schemas/Kind"}
        next: {anyOf: [{$ref: "#/components/schemas/Node"}, {type: "null"}]}
        pair: {type: array, prefixItems: [{const: 1}], contains: {type: integer}, uniqueItems: true}
        tags: {patternProperties: {"^x": {enum: [a, 1]}}, propertyNames: {maxLength: 3}, minProperties: 1}
    Kind:
      required: [tag]
      properties: {tag: {type: string}}
      discriminator: {propertyName: tag, mapping: {l: Leaf}}
    Leaf:
      allOf:
        - $ref: "#/components/schemas/Kind"
        - {if: {required: [a]}, then: {not: {required: [b]}}, else: {oneOf: [{required: [c]}, {required: [d]}]}}
