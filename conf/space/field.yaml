# Open grassland: distance loss, ground reflection and air absorption.
kind: field
distance_m: [1.0, 3.0]
