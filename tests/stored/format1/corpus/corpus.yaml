format: 1
fingerprint: e5f5a06193bccfcc259fa2a7e0b9e38c483ab5ed879573e1e559ce373f138271
languages:
  source:
    language: zh
    fold_width: true
    simplify: true
  target:
    language: en
    fold_width: false
    simplify: false
source_vocabulary: 853
target_vocabulary: 789
long_source: 5
parts:
- name: train.zh
  pairs: 550
  source_tokens: 1622
  target_tokens: 3852
  weight: 1.0
valid_pairs: 50
