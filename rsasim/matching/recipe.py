"""A match as a recipe that people can read and edit."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Iterator, Sequence

from rsasim.io.yaml_files import RECIPE_FOLDER
from rsasim.matching.diagnosis import VERDICTS, check_words, of_place, verdict_of
from rsasim.matching.place import MatchedPlace
from rsasim.notices import pluralize

_WIDTH = 110
_COMMENTS = {
    "space.rt60_s": "the reverberation time, in seconds",
    "space.c50_db": "the clarity; lower is farther from the talker",
    "space.colour_db": "the speech's gain from 125 to 8000 Hz",
    "mix.snr_db": "lower is noisier",
    "channel": "the line, in this order",
    "channel.highpass_hz": "the lowest frequency that it passes",
    "channel.lowpass_hz": "the highest frequency that it passes",
    "channel.clipped_share": "the share of the samples that are clipped",
    "channel.bitrate_kbps": "a stand-in for the real codec's bit rate",
    "channel.loss_rate": "the share of the time that drops out",
    "channel.burst_packets": "the length of a dropout, in packets of 20 ms",
    "channel.level_dbfs": "the recording level",
}
_RANGES = "A pair in brackets is a range, from which each clip draws its own value."


def noise_folder(place: MatchedPlace, *, is_alone: bool) -> str:
    """Where a place's noise lies in the match's folder."""
    return "noise" if is_alone else f"noise/{place.name}"


def recipe_lines(places: Sequence[MatchedPlace], *, is_alone: bool) -> Iterator[str]:
    """The recipe for one place, or a list with a block for each of several."""
    yield from _comment(f"This recipe was fitted by rsasim match. {_RANGES} Keep it beside its noise folder.")
    weights = ", ".join(f"{place.name}:{len(place.recordings)}" for place in places)
    for place in places:
        checks = (check_words(check) for check in place.checks if check["corrected"] is not None)
        about = f"This condition stands for {pluralize(len(place.recordings), 'recording')}."
        yield ""
        yield from _comment(" ".join([about, VERDICTS[verdict_of(of_place(place))], *checks]))
        yield from _comment(place.fit.noise.contents)
        lines = list(_settings(place, noise_folder(place, is_alone=is_alone)))
        # Without a series, a condition would be named after every setting in which the places differ.
        lines = [f"series: {place.name}", *lines] if places[1:] else lines
        if places[1:] and place is places[0]:
            lines.append(f"weights: [{weights}]  # in the overall score, by the number of recordings")
        yield from (
            lines if len(places) == 1 else (f"{'  ' if index else '- '}{line}" for index, line in enumerate(lines))
        )


def _settings(place: MatchedPlace, noise: str) -> Iterator[str]:
    yield from ("scene: custom", f"scene.name: {place.name}", "scene.k: 1", f"noise: {RECIPE_FOLDER}/{noise}")
    yield "space: statistical"
    for key, value in place.settings.settings().items():
        yield f"{f'{key}: {value if isinstance(value, str) else json.dumps(value)}':44}  # {_COMMENTS[key]}"


def _comment(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="# ", subsequent_indent="# ")
