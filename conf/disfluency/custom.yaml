# Your own kinds and rate.
name: disfluency
