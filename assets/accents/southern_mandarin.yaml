# Mandarin as spoken in Fujian and Taiwan.
language: zh
rules:
  - name: flat retroflexes  # shi to si
    change: {zh: z, ch: c, sh: s}
  - name: front nasals  # sheng to sen, ming to min
    change: {eng: en, ing: in}
  - name: f as h  # fu to hu
    change: {f: h}
  - name: r as l  # ren to len
    change: {r: l}
  - name: unrounded ü  # yu to yi
    change: {v: i, ve: ie, van: ian, vn: in}
