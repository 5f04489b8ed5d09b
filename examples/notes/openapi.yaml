openapi: 3.1.0
info:
  title: Notes
  version: "1"
servers:
  - url: https://notes.example.com/v1
security:
  - token: []
paths:
  /notes:
    get:
      operationId: listNotes
      summary: List notes
      tags: [notes]
      parameters:
        - name: cursor
          in: query
          schema: {type: string}
        - name: limit
          in: query
          description: How many notes to return.
          schema: {type: integer, minimum: 1, maximum: 100, default: 20}
      responses:
        "200":
          description: A page of notes.
          content:
            application/json:
              schema:
                type: array
                items: {$ref: "#/components/schemas/Note"}
    post:
      operationId: createNote
      summary: Create a note
      tags: [notes]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Note"}
      responses:
        "201":
          description: The new note.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Note"}
  /notes/search:
    post:
      operationId: searchNotes
      summary: Search notes
      tags: [notes]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [query]
              properties:
                query: {type: string}
      responses:
        "200": {description: The notes that match.}
  /notes/{id}:
    delete:
      operationId: deleteNote
      summary: Delete a note
      tags: [notes]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "204": {description: The note is gone.}
  /export:
    get:
      operationId: exportNotes
      summary: Export every note
      tags: [account]
      responses:
        "202": {description: The archive is being prepared.}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  schemas:
    Note:
      type: object
      required: [id, text]
      properties:
        id: {type: integer, readOnly: true, examples: [7]}
        text: {type: string, examples: [Buy oak]}
        colour: {type: string, enum: [yellow, blue]}
