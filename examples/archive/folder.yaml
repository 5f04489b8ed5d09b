type: object
required: [name]
properties:
  name: {type: string}
  folders:
    type: array
    items: {$ref: "#"}
