# Classification by the column emotion.
kind: classification
column: emotion
prompt: Which emotion does the speaker's voice convey? The answer could be {labels}.
