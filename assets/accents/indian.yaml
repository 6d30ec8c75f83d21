# Indian English.
language: en
rules:
  - name: th-stopping  # three to tree, this to dis
    change: {θ: t, ð: d}
  - name: v-w merger  # west to vest
    change: {w: v}
  - name: z as j  # zero to jero
    change: {z: dʒ, ʒ: dʒ}
    before: vowel
  - name: final z as s  # dogs to dogss
    change: {z: s}
    before: edge
  - name: pure face and goat  # day to deh, no to naw
    change: {eɪ: ɛː, əʊ: ɔː, oʊ: ɔː}
