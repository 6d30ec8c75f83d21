# CMU's small English recogniser gives partial text while the talker speaks.
kind: pocketsphinx
vad: silero_vad
