# Filled pauses: "uh" and "um", or 呃, 嗯 and 啊.
name: filler
kinds: [filler]
