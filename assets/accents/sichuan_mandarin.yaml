# Mandarin as spoken in Sichuan and Chongqing.
language: zh
rules:
  - name: flat retroflexes  # shi to si
    change: {zh: z, ch: c, sh: s}
  - name: n as l  # nan to lan
    change: {n: l}
  - name: hu as fu  # hu to fu
    change: {h: f}
    before: u
  - name: front nasals  # sheng to sen, ming to min
    change: {eng: en, ing: in}
  - name: rounded e  # ge to go
    change: {e: o}
    after: [g, k, h]
  - name: lost u  # dui to dei, lun to len
    change: {uei: ei, uen: en}
    after: [d, t, l, z, c, s]
