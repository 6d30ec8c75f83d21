# English as a second language after German.
language: en
rules:
  - name: w as v  # wine to vine
    change: {w: v}
  - name: th as s and z  # think to sink, this to zis
    change: {θ: s, ð: z}
  - name: final devoicing  # bad to bat
    change: {b: p, d: t, ɡ: k, v: f, z: s}
    before: edge
  - name: raised trap  # bad to bed
    change: {a: ɛ, æ: ɛ}
  - name: j as ch  # job to chob
    change: {dʒ: tʃ}
