type: object
required: [label]
properties:
  id: {type: integer, readOnly: true}
  label: {type: string}
  weight: {type: integer}
  seal: {type: string, format: password}
