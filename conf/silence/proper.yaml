# Every proper noun.
target: proper
