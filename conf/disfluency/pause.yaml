# Silent pauses.
name: pause
kinds: [pause]
