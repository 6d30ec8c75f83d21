# Xiph's small recurrent network.
method: rnnoise
