# New Zealand.
language: en
rules:
  - name: raised dress  # pen to pin
    change: {ɛ: ɪ}
  - name: raised trap  # bad to bed
    change: {a: ɛ, æ: ɛ}
  - name: central kit  # fish to fush
    change: {ɪ: ʌ}
    before: consonant
  - name: near-square merger  # chair to cheer
    change: {eə: iə}
  - name: wide face  # day towards die
    change: {eɪ: aɪ}
