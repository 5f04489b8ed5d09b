openapi: 3.1.0
info:
  title: Boards
  version: "1"
servers:
  - url: https://boards.example.com/v1
security:
  - token: []
paths:
  /boards:
    get:
      operationId: listBoards
      summary: List boards
      responses:
        "200":
          description: Every board.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Board"}}
    post:
      operationId: createBoard
      summary: Create a board
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Board"}
      responses:
        "201":
          description: The new board.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Board"}
  /boards/{board_id}:
    delete:
      operationId: deleteBoard
      summary: Delete a board
      parameters: [$ref: "#/components/parameters/board"]
      responses:
        "204": {description: The board is gone.}
  /boards/{board_id}/cards:
    parameters: [$ref: "#/components/parameters/board"]
    get:
      operationId: listCards
      summary: List the cards on a board
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [open, closed]}}
        - {name: q, in: query, description: Words to look for., schema: {type: string}}
        - {name: due_before, in: query, schema: {type: string, format: date}}
        - {name: cursor, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 50, default: 4}}
      responses:
        "200":
          description: A page of cards, without their notes.
          content:
            application/json:
              schema:
                type: object
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/Summary"}}
                  total: {type: integer}
                  next_cursor: {type: [string, "null"]}
    post:
      operationId: createCard
      summary: Add a card to a board
      requestBody: {$ref: "#/components/requestBodies/card"}
      responses:
        "201": {$ref: "#/components/responses/card"}
  /boards/{board_id}/cards/{card_id}:
    parameters: [$ref: "#/components/parameters/board", $ref: "#/components/parameters/card"]
    get:
      operationId: getCard
      summary: Get a card, with its notes
      responses:
        "200": {$ref: "#/components/responses/card"}
    patch:
      operationId: updateCard
      summary: Change some fields of a card
      requestBody: {$ref: "#/components/requestBodies/card"}
      responses:
        "200": {$ref: "#/components/responses/card"}
    delete:
      operationId: deleteCard
      summary: Delete a card
      responses:
        "204": {description: The card is gone.}
  /boards/{board_id}/cards/{card_id}/close:
    post:
      operationId: closeCard
      summary: Close a card that is done
      parameters: [$ref: "#/components/parameters/board", $ref: "#/components/parameters/card"]
      responses:
        "200": {$ref: "#/components/responses/card"}
  /settings:
    get:
      operationId: getSettings
      summary: Get the workspace's settings
      responses:
        "200":
          description: The settings.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Settings"}
    put:
      operationId: replaceSettings
      summary: Replace all of the workspace's settings
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Settings"}
      responses:
        "204": {description: They are saved.}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    board: {name: board_id, in: path, required: true, schema: {type: integer}}
    card: {name: card_id, in: path, required: true, schema: {type: integer}}
  requestBodies:
    card:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Card"}
  responses:
    card:
      description: The card.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Card"}
  schemas:
    Board:
      type: object
      required: [id, name]
      properties:
        id: {type: integer, readOnly: true}
        name: {type: string, examples: [Workshop]}
    Summary:
      type: object
      properties:
        id: {type: integer, readOnly: true}
        title: {type: string, examples: [Sharpen the chisels]}
        status: {type: string, enum: [open, closed], default: open, readOnly: true}
        due: {type: string, format: date}
    Card:
      allOf:
        - $ref: "#/components/schemas/Summary"
        - type: object
          properties:
            notes: {type: string}
    Settings:
      type: object
      properties:
        time_zone: {type: string, examples: [Europe/Lisbon]}
        weekly_digest: {type: boolean}
