format: 2
fingerprint: 44994e9705954a10f9dd968b45aa5c5350e9bbe38f620d0b1cc1d230b744365d
family: nmtx
languages:
  source:
    language: zh
    fold_width: true
    simplify: true
  target:
    language: en
    fold_width: false
    simplify: false
source_vocabulary: 1112
target_vocabulary: 1064
long_source: 4
parts:
- name: train.zh
  pairs: 1400
  source_tokens: 4123
  target_tokens: 9995
  weight: 1.0
valid_pairs: 50
