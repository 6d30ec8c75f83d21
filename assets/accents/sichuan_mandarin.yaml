# Mandarin as spoken in Sichuan and Chongqing.
language: zh
rules:
  - name: flat retroflexes  # shi to si
    change: {zh: z, ch: c, sh: s}
  - name: l as n  # lan to nan
    change: {l: n}
  - name: hu as fu  # hu to fu
    change: {h: f}
    before: u
  - name: front nasals  # sheng to sen, ming to min
    change: {eng: en, ing: in}
  - name: lost u  # dui to dei, lun to len
    change: {uei: ei, uen: en}
    after: [d, t, l, z, c, s]
  - name: southwestern tones  # the third falls from high, and the fourth dips
    change: {3: 4, 4: 3}
