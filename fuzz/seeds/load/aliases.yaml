%YAML 1.2
---
base: &base {a: 0x1F, b: [~, .inf, 'it''s', "é\n"], ? c : !!str 1}
merged:
  <<: [*base]
  a: |+
    kept

  d: >-
    folded
    text # not a comment
