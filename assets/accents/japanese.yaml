# English as a second language after Japanese.
language: en
rules:
  - name: l as r  # light to right
    change: {l: ɹ}
    before: vowel
  - name: th as s and z  # think to sink, this to zis
    change: {θ: s, ð: z}
  - name: v as b  # very to berry
    change: {v: b}
  - name: sh before ee  # see to she
    change: {s: ʃ}
    before: [iː, ɪ, i]
  - name: added vowel  # book to booku, cat to cato
    change: {k: k uː, ɡ: ɡ uː, p: p uː, b: b uː, t: t ɔː, d: d ɔː}
    before: edge
  - name: open nurse  # bird to baad
    change: {ɜː: ɑː}
