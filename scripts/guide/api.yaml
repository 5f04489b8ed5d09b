# What the guide calls api.yaml: a reader's own API, with the operations that the pages name.
openapi: 3.1.0
info: {title: Forge, version: "1"}
servers: [{url: "https://forge.example.com"}]
security: [{token: []}]
paths:
  /issues:
    get: {operationId: listIssues, summary: List issues, tags: [issues]}
    post: {operationId: createIssue, summary: Create an issue, tags: [issues]}
  /issues/search:
    post: {operationId: searchIssues, summary: Search issues, tags: [search]}
  /repo:
    delete: {operationId: deleteRepo, summary: Delete the repository, tags: [repo]}
  /stores/{store}/refunds:
    post:
      operationId: createRefund
      summary: Refund an order
      tags: [orders]
      parameters: [{name: store, in: path, required: true, schema: {type: string}}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, properties: {amount: {type: integer}, password: {type: string}}}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
