swagger: "2.0"
info:
  title: Archive
  version: "1"
host: archive.example.com
basePath: /api
produces: [application/json]
paths:
  /folders/{id}:
    put:
      summary: Replace a folder
      parameters:
        - {name: id, in: path, required: true, type: string}
        - {name: folder, in: body, required: true, schema: {$ref: folder.yaml}}
      responses:
        200: {description: The folder., schema: {$ref: folder.yaml}}
  /files:
    get:
      summary: List files
      x-audience: everyone
      parameters:
        - {name: "kinds[]", in: query, type: array, items: {type: string}, collectionFormat: pipes}
        - {name: page, in: query, type: integer, maximum: "50"}
      responses:
        200: {description: The files.}
    post:
      summary: Upload a file
      consumes: [multipart/form-data]
      parameters:
        - {name: content, in: formData, type: file, required: true}
        - {name: label, in: formData, type: string}
      responses:
        201: {description: The file is stored.}
  /labels:
    post:
      summary: Add a label
      parameters:
        - {name: label, in: body, schema: {$ref: "#/definitions/Label"}}
      responses:
        201: {description: The label.}
