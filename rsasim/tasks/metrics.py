"""The metrics of the built-in tasks, with the words in which the report explains each."""

from __future__ import annotations

import functools

from rsasim.core.metric import Metric

_fault = functools.partial(Metric, better="lower")

INVENTED_WORDS = _fault(
    "invented_words_per_hour",
    title="invented word rate",
    unit="per hour",
    interval="events",
    decimals=0,
    meaning="The invented word rate counts the words that the model wrote in each hour of clips with no talker.",
    reading="{} invented words an hour",
)

TRANSCRIPTION_METRICS = (
    _fault(
        "wer",
        title="WER",
        interval="rate",
        meaning="The word error rate (WER) counts the words that the model got wrong, left out or added, for every "
        "100 words that were spoken. Added words can take it above 100.",
        reading="{} errors for every 100 words",
    ),
    _fault(
        "cer",
        title="CER",
        interval="rate",
        meaning="The character error rate (CER) counts the characters that the model got wrong, left out or added, "
        "for every 100 characters that were spoken. Added characters can take it above 100.",
        reading="{} errors for every 100 characters",
    ),
    _fault(
        "substitutions",
        meaning="A substitution is a spoken word that the model wrote as another word.",
        reading="{} wrong words for every 100 words",
    ),
    _fault(
        "deletions",
        meaning="A deletion is a spoken word that the model left out.",
        reading="{} missing words for every 100 words",
    ),
    _fault(
        "insertions",
        interval="rate",
        meaning="An insertion is a word that the model added, although the talker did not say it.",
        reading="{} added words for every 100 words",
    ),
    _fault(
        "capped_wer",
        title="capped WER",
        meaning="Capped WER is the word error rate when no clip can count more errors than it has words. "
        "One very long wrong transcript then cannot decide the result.",
        reading="{} errors for every 100 words, with each clip's errors capped",
    ),
    _fault(
        "wer_without_loops",
        title="WER without loops",
        interval="rate",
        meaning="This is the word error rate without the clips in which the model repeated itself again and again.",
        reading="{} errors for every 100 words outside repetition loops",
    ),
    _fault(
        "repetition_loops",
        meaning="In a repetition loop, the model writes the same thing again and again, although it was not said so.",
        reading="a repetition loop in {} of every 100 clips",
    ),
    _fault(
        "invented_text",
        meaning="A clip has invented text if the model added four or more words in a row, or wrote anything where "
        "nothing was said.",
        reading="invented text in {} of every 100 clips",
    ),
    _fault(
        "intrusion",
        meaning="Intrusion is the share of the words that other people said in the background which ended up in the "
        "transcript. Words that the main talker also said are not counted.",
        reading="{} of every 100 background words in the transcript",
    ),
)

ENTITY_METRICS = tuple(
    Metric(
        f"{kind}_accuracy",
        meaning=f"{kind.capitalize()} accuracy is the share of the spoken {things} that the model wrote exactly right. "
        f"One wrong {part} makes the whole {one} wrong, but formatting does not count.",
        reading=f"{{}} of every 100 {things} right",
    )
    for kind, things, part, one in (
        ("entity", "numbers, codes and names", "digit or letter", "number, code or name"),
        ("number", "numbers, amounts and dates", "digit", "number"),
        ("code", "codes", "digit or letter", "code"),
        ("name", "names", "letter", "name"),
    )
)

ACCURACY = Metric(
    "accuracy",
    meaning="Accuracy is the share of the clips for which the model gave the right answer.",
    reading="{} right answers for every 100 clips",
)
OUTSIDE_OPTIONS = _fault(
    "outside_options",
    meaning="An answer is outside the options if it names none of them, or several. It also counts as wrong.",
    reading="{} of every 100 answers outside the options",
)
NO_NUMBER = _fault(
    "no_number",
    meaning="This is the share of the answers that hold no number. They also count as wrong.",
    reading="{} of every 100 answers without a number",
)
JUDGE_SCORE = Metric(
    "judge_score",
    meaning="Another model, the judge, grades each answer. The judge score is the average grade, from 0 for wrong "
    "to 100 for fully right.",
    reading="a grade of {} out of 100",
)
UNPARSED = _fault(
    "unparsed",
    meaning="This is the share of the judge's replies in which no grade could be read. They are left out of the score.",
    reading="{} of every 100 replies of the judge without a grade",
)
