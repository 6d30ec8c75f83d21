# 300 to 3400 Hz in G.711; channel.law=mu|a [mu].
effects: telephone
