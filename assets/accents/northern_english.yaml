# Yorkshire and Lancashire.
language: en
rules:
  - name: foot-strut merger  # love has the vowel of foot
    change: {ʌ: ʊ}
  - name: flat bath  # bath has the vowel of cat
    change: {ɑː: a}
    before: [f, s, θ, n]
  - name: pure face and goat  # day to deh, no to naw
    change: {eɪ: ɛː, əʊ: ɔː, oʊ: ɔː}
  - name: h-dropping  # house to ouse
    change: {h: ""}
    after: edge
  - name: g-dropping  # going to goin
    change: {ŋ: n}
    after: ɪ
    before: edge
