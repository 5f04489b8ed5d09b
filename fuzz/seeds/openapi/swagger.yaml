swagger: "2.0"
info: {title: Old, version: "1"}
host: api.example.test
basePath: /v1
schemes: [https]
consumes: [multipart/form-data]
produces: [application/json]
securityDefinitions: {basic: {type: basic}}
parameters:
  id: {name: id, in: path, required: true, type: integer, minimum: 1, exclusiveMinimum: true}
paths:
  /a/{id}:
    parameters: [{$ref: "#/parameters/id"}]
    post:
      operationId: sendOld
      security: [{basic: []}]
      parameters:
        - {name: tabs, in: query, type: array, collectionFormat: tsv, items: {type: string}}
        - {name: file, in: formData, type: file}
    put:
      consumes: [text/plain; charset=latin1]
      parameters: [{name: it, in: body, schema: {$ref: "#/definitions/It"}}]
      responses: {"200": {description: It, schema: {properties: {password: {type: string}}}}}
definitions:
  It: {type: string, x-nullable: true, enum: [a, b]}
