"""The page that sets the recordings and the simulation side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rsasim.dsp.audio import Audio, encode_clipped, peak
from rsasim.dsp.spectrogram import spectrogram_jpeg
from rsasim.io.html import render_html
from rsasim.matching.diagnosis import VERDICTS, Caution, check_words, levels_of, of_place, verdict_of
from rsasim.matching.estimates import Summary, summary_of
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.place import MatchedPlace
from rsasim.matching.recipe import recipe_lines
from rsasim.matching.spectra import BANDS_HZ, filtered
from rsasim.report.drawing import COLOURS, GREY, Plot, add_legend, add_title, new_figure, saved, styled
from rsasim.speech.silero import RATE

_SIDES = ("Recorded", "Simulated")
_SHOWN = {
    "snr_db": ("Signal-to-noise ratio (SNR)", "{:z.1f}", " dB"),
    "rt60_s": ("Reverberation time (RT60)", "{:.2f}", " s"),
    "c50_db": ("Clarity (C50)", "{:z.1f}", " dB"),
    "bandwidth_hz": ("Bandwidth", "{:.0f}", " Hz"),
    "level_dbfs": ("Level", "{:.1f}", " dBFS"),
    "clipped_share": ("Clipped samples", "{:.1%}", ""),
    "dropout_share": ("Dropouts", "{:.1%}", ""),
}


class _Sound(NamedTuple):
    title: str
    flac: bytes
    spectrogram: bytes


class _Measure(NamedTuple):
    title: str
    meaning: str
    of: Callable[[Excerpt], float]
    least_width: float


def estimate_rows(summary: Summary) -> Iterator[tuple[str, str, str]]:
    """Each estimate's title, its median and its spread, as text."""
    values: Mapping[str, object] = summary
    for name, (title, form, unit) in _SHOWN.items():
        low, high = map(form.format, summary["spread"][name])
        yield title, form.format(values[name]) + unit, f"{low} to {high}{unit}"


def match_page(
    places: Sequence[MatchedPlace], cautions: Sequence[Caution], skipped: Mapping[str, str], examples: int
) -> str:
    """The page needs no script and no network. It plays ``examples`` recordings of each place."""
    with styled():
        shown = [
            {
                "name": place.name,
                "recordings": place.recordings,
                "verdict": (verdict := verdict_of(own := [*cautions, *of_place(place)])),
                "headline": VERDICTS[verdict],
                "warnings": [each.text for each in own],
                "checks": [check_words(check) for check in place.checks],
                "estimates": list(estimate_rows(summary_of(place.estimates))),
                "pairs": list(_pairs(place, examples)),
                "plots": list(_plots(place)) if place.simulated else [],
                "noise": _noise(place),
                "contents": place.fit.noise.contents,
                "recipe": "\n".join(recipe_lines([place], is_alone=len(places) == 1)),
            }
            for place in places
        ]
    return render_html("match.html.j2", places=shown, skipped=skipped, columns=_SHOWN, plays_recordings=examples > 0)


def _pairs(place: MatchedPlace, count: int) -> Iterator[tuple[_Sound, _Sound]]:
    """Recordings from the noisiest to the quietest, each beside the simulated clip of the same rank."""
    count = min(count, len(place.field), len(place.simulated))
    sides = [sorted(own, key=lambda each: place.meter.snr_db(each.measures)) for own in (place.field, place.simulated)]
    for rank in (np.arange(count) + 0.5) / max(count, 1):
        real, simulated = (side[int(rank * len(side))] for side in sides)
        start = f", from {real.start_s:.0f} s" if real.start_s else ""
        snr = [f"SNR about {place.meter.snr_db(each.measures):z.0f} dB" for each in (real, simulated)]
        yield (
            _sound(f"Recorded: {real.clip.id}{start}. {snr[0]}", real.clip.audio),
            _sound(f"Simulated: {simulated.clip.id.rpartition('/')[0]}. {snr[1]}", simulated.clip.audio),
        )


def _noise(place: MatchedPlace) -> _Sound:
    track = filtered(place.fit.noise.tracks[0], place.fit.noise.gains_db)
    return _sound("noise-01.flac", track * np.float32(0.2 / peak(track)))


def _sound(title: str, audio: Audio) -> _Sound:
    return _Sound(title, encode_clipped(audio, RATE, "flac"), spectrogram_jpeg(audio, RATE))


def _plots(place: MatchedPlace) -> Iterator[Plot]:
    yield _octaves(place)
    yield _band_snr(place)
    measures = (
        _Measure("SNR (dB)", "The speech against the noise.", lambda each: place.meter.snr_db(each.measures), 10),
        _Measure(
            "Steepest falls in 0.1 s (dB)",
            "How fast the speech dies away. Reverberation and noise both make this smaller.",
            lambda each: each.measures.cues.fall_db,
            5,
        ),
        _Measure("Level (dBFS)", "The level while someone speaks.", lambda each: each.level_dbfs, 10),
        _Measure("Bandwidth (Hz)", "The highest frequency that is left.", lambda each: each.bandwidth_hz, 2000),
        _Measure("Clipped samples (%)", "Samples that were too loud.", lambda each: 100 * each.clipped_share, 2),
        _Measure("Dropouts (%)", "The time lost in short silences.", lambda each: 100 * each.dropouts.share, 2),
    )
    for measure in measures:
        yield _distributions(place, measure)


def _distributions(place: MatchedPlace, measure: _Measure) -> Plot:
    figure, axis = new_figure(height_in=1.7)
    sides = [[measure.of(each) for each in own] for own in (place.field, place.simulated)]
    for row, values in enumerate(sides):
        # The golden ratio spreads the dots evenly, so that equal values do not hide one another.
        heights = -row + 0.5 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
        axis.plot(values, heights, "o", color=COLOURS[row], markersize=4, alpha=0.7)
        axis.vlines(np.median(values), -row - 0.4, -row + 0.4, color="black")
    low, high = min(map(min, sides)), max(map(max, sides))
    margin = max((measure.least_width - high + low) / 2, 0.05 * (high - low))
    axis.set(xlim=(low - margin, high + margin), yticks=[0, -1], yticklabels=_SIDES)
    axis.set_xticks(
        [tick for tick in axis.get_xticks() if low - margin <= tick <= high + margin and (tick >= 0 or low < 0)]
    )
    axis.grid(axis="y", visible=False)
    add_title(figure, measure.title)
    return saved(figure, measure.title, f"{measure.meaning} A dot is one clip, and a line is the median.")


def _octaves(place: MatchedPlace) -> Plot:
    figure, axis = new_figure(height_in=2.8)
    passed, handles = np.flatnonzero(place.fit.is_passed), []
    for own, colour in zip((place.field, place.simulated, place.clean), (*COLOURS[:2], GREY), strict=True):
        levels = levels_of(own)
        handles += axis.plot(passed, levels.top_db[passed], color=colour, linewidth=1 if colour == GREY else 2)
        axis.plot(passed, levels.floor_db[passed], "--", color=colour, linewidth=1 if colour == GREY else 2)
    axis.set(xticks=passed, xticklabels=np.take(BANDS_HZ, passed), xlabel="Octave (Hz)", ylabel="Level (dB)")
    add_title(figure, "Colour of the speech and the noise")
    add_legend(figure, handles, [*_SIDES, "Clean"])
    caption = "Solid lines are the loud moments, which are mostly speech. Dashed ones are the quiet moments."
    return saved(figure, "octaves", caption)


def _band_snr(place: MatchedPlace) -> Plot:
    figure, axis = new_figure(height_in=2.8)
    passed, handles = np.flatnonzero(place.fit.is_passed[1:]), []
    for own, colour in zip((place.field, place.simulated), COLOURS, strict=False):
        values = np.array([place.meter.band_snr_db(each.measures)[passed] for each in own])
        low, median, high = np.percentile(values, [10, 50, 90], axis=0)
        handles += axis.plot(passed, median, color=colour, linewidth=2)
        axis.fill_between(passed, low, high, color=colour, alpha=0.15, linewidth=0)
    axis.set(xticks=passed, xticklabels=np.take(BANDS_HZ[1:], passed), xlabel="Octave (Hz)", ylabel="SNR (dB)")
    add_title(figure, "SNR in each octave")
    add_legend(figure, handles, _SIDES)
    return saved(figure, "band-snr", "A line is the median, and its band holds eight clips in ten.")
