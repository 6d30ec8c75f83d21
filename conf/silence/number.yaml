# Every number.
target: number
