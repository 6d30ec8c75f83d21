# A spoken problem, scored by the number in the column answer.
kind: math
