# One delayed copy; channel.echo_s [0.25], channel.echo_decay [0.3].
effects: echo
