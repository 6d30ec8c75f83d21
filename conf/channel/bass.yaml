# A shelf at 100 Hz; channel.bass_db [20].
effects: bass
