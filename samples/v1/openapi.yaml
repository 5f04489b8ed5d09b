openapi: 3.1.0
info: {title: Depot, version: "1"}
servers: [{url: "https://depot.example.com/v1"}]
security: [{token: []}]
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer}}
paths:
  /crates:
    get:
      operationId: listCrates
      summary: List crates
      tags: [crates]
      parameters:
        - {name: label, in: query, schema: {type: string}}
        - {name: page, in: query, schema: {type: integer, minimum: 1}}
        - {name: per_page, in: query, schema: {type: integer}}
        - {name: pretty, in: query, schema: {type: boolean}}
      responses:
        "200":
          description: The crates.
          content:
            application/json:
              example: {items: [{id: 1, label: Seeds, weight: 4}], total: 1}
              schema:
                type: object
                properties:
                  items: {type: array, items: {$ref: crate.yaml}}
                  total: {type: integer}
    post:
      operationId: createCrate
      summary: Create a crate
      tags: [crates]
      parameters:
        - {name: Idempotency-Key, in: header, schema: {type: string}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: crate.yaml}}}}
      responses:
        "201": {description: The crate., content: {application/json: {schema: {$ref: crate.yaml}}}}
  /crates/{id}:
    parameters: [{$ref: "#/components/parameters/id"}]
    get:
      operationId: getCrate
      summary: Get a crate
      tags: [crates]
      responses:
        "200": {description: The crate., content: {application/json: {schema: {$ref: crate.yaml}}}}
    delete:
      operationId: deleteCrate
      summary: Delete a crate
      tags: [crates]
      responses: {"204": {description: Deleted.}}
  /crates/{id}/scans:
    get: {operationId: listScans, tags: [crates], parameters: [{$ref: "#/components/parameters/id"}]}
  /crates/{id}/moves:
    get: {operationId: listMoves, tags: [crates], parameters: [{$ref: "#/components/parameters/id"}]}
  /crates/purge:
    get: {operationId: purgeCrates, tags: [crates]}
  /files/{path}?raw=1:
    get:
      operationId: exportFile
      tags: [files]
      parameters: [{name: path, in: path, required: true, x-multi-segment: true, schema: {type: string}}]
  /health:
    get: {operationId: getHealth, tags: [status], security: []}
  /sites/{site}/refunds:
    post:
      operationId: createRefund
      summary: Refund a delivery
      tags: [refunds]
      parameters: [{name: site, in: path, required: true, schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            encoding: {tags: {style: pipeDelimited, explode: false}}
            schema:
              type: object
              properties:
                amount: {$ref: "https://schemas.example.com/latest/money.json"}
                currency: {type: string}
                note: {type: string}
                tags: {type: array, items: {type: string}}
                password: {type: string}
      responses:
        "202":
          description: Accepted.
          links: {crate: {operationId: getCrate, parameters: {id: "$response.body#/crate"}}}
