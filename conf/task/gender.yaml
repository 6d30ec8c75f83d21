# Classification by the column gender.
kind: classification
column: gender
prompt: What is the speaker's gender? The answer could be {labels}.
