# The value of any column: set task.column.
kind: classification
column: null
