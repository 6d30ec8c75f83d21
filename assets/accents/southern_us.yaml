# The south of the United States.
language: en
rules:
  - name: flat price  # ride to rahd
    change: {aɪ: ɑː}
  - name: pin-pen merger  # ten to tin
    change: {ɛ: ɪ}
    before: [n, m]
  - name: southern shift  # day towards die, bed to bayed
    change: {eɪ: aɪ, ɛ: eɪ}
  - name: lowered fleece  # feel to fill
    change: {iː: ɪ}
    before: l
  - name: drawled trap  # cat to cay-at
    change: {a: eɪ ə, æ: eɪ ə}
  - name: g-dropping  # going to goin
    change: {ŋ: n}
    after: ɪ
    before: edge
