# Dublin and the south of Ireland.
language: en
rules:
  - name: th-stopping  # three to tree, this to dis
    change: {θ: t, ð: d}
  - name: foot-strut merger  # pub has the vowel of foot
    change: {ʌ: ʊ}
  - name: rounded price  # time to toime
    change: {aɪ: ɔɪ}
  - name: slit t  # right to roish
    change: {t: ʃ}
    after: vowel
    before: edge
  - name: unrounded lot  # stop to stap
    change: {ɒ: a}
  - name: g-dropping  # going to goin
    change: {ŋ: n}
    after: ɪ
    before: edge
