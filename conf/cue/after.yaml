# Donor speech from cue.path, after the clip.
position: after
