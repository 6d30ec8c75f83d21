"""The stages that give a clip true times: `Timing`, `Session` and `Playback`."""
