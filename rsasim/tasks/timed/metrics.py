"""The metrics of the timed tasks, with the words in which the report explains each."""

from __future__ import annotations

import functools

from rsasim.core.metric import Metric

_fault = functools.partial(Metric, better="lower")
_per_hour = functools.partial(_fault, unit="per hour", interval="events", decimals=0)
_delay = functools.partial(_fault, unit="s", decimals=2)

VAD_METRICS = (
    _fault(
        "misjudged_time",
        meaning="The misjudged time is the share of the audio in which the detector was wrong. It adds the speech that "
        "was missed to the other sound that was taken for speech.",
        reading="a wrong verdict for {}% of the time",
    ),
    _per_hour(
        "false_triggers_per_hour",
        title="false trigger rate",
        meaning="A false trigger is a start of speech that the detector reported while the talker was silent. They are "
        "counted for each hour in which the talker is silent.",
        reading="{} false triggers an hour",
    ),
    _fault("missed_speech", meaning="The missed speech is the share of the talker's speech that was not detected."),
    _fault(
        "false_alarm",
        meaning="The false alarm is the share of the time without the talker that was taken for speech. A detector "
        "that is stuck on has few false triggers, and a high false alarm.",
    ),
    _fault(
        "detection_error",
        interval="mean",
        meaning="The detection error adds the seconds that were missed to those that were falsely detected, for every "
        "100 seconds of speech.",
    ),
    _per_hour(
        "self_triggers_per_hour",
        title="self-trigger rate",
        meaning="A self-trigger is a false trigger while the device's own voice plays. They are counted for each hour "
        "in which only the device speaks.",
        reading="{} self-triggers an hour",
    ),
    _delay(
        "barge_in_delay_s",
        title="barge-in delay",
        meaning="The barge-in delay is how long the detector takes to notice a user who talks over the device.",
    ),
    _fault(
        "missed_barge_ins",
        title="missed barge-in rate",
        meaning="A barge-in is missed if the detector reports no new start of speech during the user's turn. That "
        "also happens when the echo has already triggered it.",
    ),
)

ENDPOINTING_METRICS = (
    _fault(
        "turn_errors",
        title="turn error rate",
        meaning="A turn error is a turn that the model cut off before the talker had finished, or never ended.",
        reading="{} errors in every 100 turns",
    ),
    _fault(
        "cutoffs",
        title="cut-off rate",
        meaning="A cut-off is a turn that the model ended while the talker had more to say.",
        reading="{} cut-offs in every 100 turns",
    ),
    _delay(
        "endpoint_delay_s",
        title="endpoint delay",
        meaning="The endpoint delay is the mean time from the true end of the speech until the model ends the turn. "
        "Turns that it never ends are left out.",
        reading="a delay of {} s",
    ),
    _fault(
        "late_endings",
        title="late ending rate",
        meaning="A late ending is a turn that the model ended too late, or never.",
    ),
    _fault(
        "endless_turns",
        title="endless turn rate",
        meaning="An endless turn is one that the model had not ended when the next turn began, or the clip ended.",
    ),
)

STREAMING_METRICS = (
    _delay(
        "final_latency_s",
        title="final latency",
        meaning="The final latency is the mean time from the true end of a turn until its final text arrives. Turns "
        "that get none are left out.",
        reading="a wait of {} s for the final text",
    ),
    _delay(
        "word_latency_s",
        title="word latency",
        meaning="The word latency is the mean time from the true end of a word until the model shows it for good. "
        "Only the words that it gets right count.",
        reading="a wait of {} s for each word",
    ),
    _fault(
        "revised_words",
        title="revision rate",
        interval="mean",
        meaning="The revision rate counts the words that were shown and then taken back, for every 100 final words.",
    ),
    _fault(
        "late_finals",
        title="late final rate",
        meaning="A late final is a turn whose final text came too late, or never.",
    ),
    _fault("late_words", title="late word rate", meaning="A late word is a right word that the model showed too late."),
    _fault(
        "missing_finals",
        title="missing final rate",
        meaning="A missing final is a turn that got no final text after it had ended.",
    ),
)
