"""Words and voices: reading text aloud, aligning it, synthesizing it and reshaping recorded speech."""
