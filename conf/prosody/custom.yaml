# Your own tempo, speed, pitch_semitones and volume_db.
name: prosody
