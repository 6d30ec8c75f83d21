# All four scenes, from faint noise to noise that is louder than the speech.
axes:
  scene: [classroom, weather, pastoral, outdoors]
  mix.snr_db: [20, 10, 5, 0, -5]
