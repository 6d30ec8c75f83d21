# A spoken instruction, graded against the column reference_response by task.judge.
kind: judged
judge: null
column: reference_response
prompt: Do what the speaker asks.
rubric: how fully and correctly the response does what was asked; the reference is one good response
