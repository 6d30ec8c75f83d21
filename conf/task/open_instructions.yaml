# The column decomposed_questions, answered by task.judge.
kind: open_instructions
