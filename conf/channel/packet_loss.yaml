# Bursts of lost 20 ms packets; channel.loss_rate [0.1], channel.burst_packets [3].
effects: packet_loss
