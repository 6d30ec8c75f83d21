# Donor speech from cue.path, before the clip.
position: before
