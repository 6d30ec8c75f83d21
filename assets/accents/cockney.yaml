# East London.
language: en
rules:
  - name: th-fronting  # think to fink
    change: {θ: f}
  - name: voiced th-fronting  # brother to bruvver
    change: {ð: v}
    after: vowel
  - name: h-dropping  # house to ouse
    change: {h: ""}
    after: edge
  - name: l-vocalisation  # milk to miuk
    change: {l: ʊ}
    after: vowel
    before: [edge, consonant]
  - name: diphthong shift  # face to fice, price to proice
    change: {eɪ: aɪ, aɪ: ɔɪ}
  - name: g-dropping  # going to goin
    change: {ŋ: n}
    after: ɪ
    before: edge
