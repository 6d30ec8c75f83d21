# A spoken question, graded against the column answer by task.judge.
kind: judged
judge: null
