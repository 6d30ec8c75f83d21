# Weather in the open, from drizzle to storm.
classes: [rain, wind, thunder, wind_chimes]
k: 2
space: field
tail_s: 0.0
