# It follows the audio of tau-voice's regular preset: calls with drifting noise, bursts, G.711 and drops.
session.minutes: 2
scene: custom
scene.classes: [babble, television, traffic, train]
scene.k: 1
scene.drift_db: 3
mix.snr_db: 15
# One burst a minute at -5 to 10 dB SNR, and a sound out of turn, for which a cough stands.
scene.bursts_per_minute: 1.2
scene.burst_classes: [telephone_ring, dog, car_horn, engine, siren, cough]
scene.burst_db: [5, 20]
channel: muffle+telephone+packet_loss
channel.muffle_share: 0.02
channel.loss_rate: 0.02
channel.burst_packets: 7.5
optional_tasks: true
axes:
  model: [silero_vad]
  task: [vad, endpointing, streaming, asr]
