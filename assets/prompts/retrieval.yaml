# A retrieval instruction is an opening, and then a phrase for each of its constraints.
openings:
  - Find the recordings
  - Retrieve every clip
  - Search the collection for audio
  - Give me the documents
  - I am looking for recordings
content:
  - that say the same thing as this one
  - whose words match those of the query
  - in which this sentence is spoken
  - with the same spoken content
passage:
  - that belong to the same conversation or passage
  - that continue what this one is a part of
  - from the same discourse as the query
  - that share this clip's context
speaker:
  - that are spoken by the same person
  - in this speaker's voice
  - whose talker is the one in the query
  - by the same speaker
style:
  - that are spoken in the same style
  - whose manner of speaking matches the query's
  - that are delivered as this one is
  - with the same speaking style
named_style:
  - whose speaking style is {}
  - that are spoken in a {} manner
  - in which the delivery is {}
  - with {} speech
sound:
  - that have the same background sound
  - whose surroundings sound like the query's
  - with the same thing audible behind the speaker
  - that were recorded against the same background
named_sound:
  - whose background sound is {}
  - with {} in the background
  - in which {} can be heard behind the speaker
  - that were recorded against the sound of {}
