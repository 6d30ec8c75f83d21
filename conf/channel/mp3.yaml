# The MP3 codec; channel.bitrate_kbps [32].
effects: mp3
