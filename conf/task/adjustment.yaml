# Prompts in which the speaker revises the request, judged by task.judge.
kind: adjustment
