# English as a second language after Spanish.
language: en
rules:
  - name: e before s and a consonant  # school to eschool
    change: {s: ɛ s}
    after: edge
    before: consonant
  - name: five vowels  # ship to sheep, cup to cop
    change: {ɪ: iː, ʊ: uː, ʌ: ɑː}
  - name: v as b  # very to berry
    change: {v: b}
  - name: z as s  # zoo to sue
    change: {z: s}
  - name: th as d  # this to dis
    change: {ð: d}
  - name: sh as ch  # shoe to chew
    change: {ʃ: tʃ}
  - name: y as j  # yes to jess
    change: {j: dʒ}
    after: edge
