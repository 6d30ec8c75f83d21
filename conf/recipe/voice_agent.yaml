# It tests the ears of a voice agent: cut-offs, false triggers, delay, its own echo and invented words.
- series: pause
  situation: when the talker pauses
  timing: {lead_s: 2, tail_s: 2, pause_s: [0.2, 1.0]}
  optional_tasks: true
  axes:
    model: [silero_vad, webrtc_vad, pocketsphinx, whisper-tiny]
    task: [vad, endpointing, streaming, asr]
- series: cut_short
  situation: when the talker is cut short
  timing: {lead_s: 2, tail_s: 2, cut_share: [0.3, 0.7]}
- series: cafe
  situation: on a laptop in a café
  timing: {lead_s: 2, tail_s: 2}
  scene: cafe
  mix.mode: physical
  microphone: laptop
- series: background_talker
  situation: while someone else talks in the room
  timing: {lead_s: 2, tail_s: 2}
  scene: custom
  scene.classes: [competing_talker]
  scene.k: 1
  space: room
  mix.snr_db: 15
- series: kitchen_alone
  situation: in a kitchen where nobody speaks
  timing: {lead_s: 2, tail_s: 2, talker: absent}
  scene: kitchen
  mix.mode: physical
  microphone: smart_speaker
- series: tv_alone
  situation: with the TV on and nobody speaking
  timing: {lead_s: 2, tail_s: 2, talker: absent}
  scene: living_room
  scene.k: 0
  mix.mode: physical
  microphone: smart_speaker
- series: barge_in
  situation: when the user talks over the agent
  timing: {lead_s: 2, tail_s: 2}
  playback: "on"
  axes:
    enhance: [none, webrtc]
- series: session
  situation: in half a minute of turns in an office
  timing: {lead_s: 2, tail_s: 2}
  session.minutes: 0.5
  scene: office
  scene.bursts_per_minute: 6
  mix.mode: physical
  microphone: laptop
