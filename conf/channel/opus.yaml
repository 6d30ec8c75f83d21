# The Opus codec; channel.bitrate_kbps [16].
effects: opus
