# English as a second language after French.
language: en
rules:
  - name: h-dropping  # happy to appy
    change: {h: ""}
  - name: th as s and z  # think to sink, this to zis
    change: {θ: s, ð: z}
  - name: tense short vowels  # ship to sheep, full to fool
    change: {ɪ: iː, ʊ: uː}
  - name: soft affricates  # chair to share
    change: {tʃ: ʃ, dʒ: ʒ}
