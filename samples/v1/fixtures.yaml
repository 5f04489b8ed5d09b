version: 1
fixtures:
  /crates:
    - {id: 1, label: Seeds, weight: 4}
    - {id: 2, label: Tools, weight: 9}
