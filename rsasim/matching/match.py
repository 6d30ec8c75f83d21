"""A match from end to end: the recordings are read, sorted into places and fitted, and the folder is written."""

from __future__ import annotations

import dataclasses
import json
import os
import shlex
import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import rsasim
from rsasim.acoustics.statistical import OCTAVES_HZ
from rsasim.core.clip import Clip
from rsasim.core.pipeline import Pipeline
from rsasim.core.settings import flag, integer
from rsasim.corpus.store.staging import Target, staging, staging_path
from rsasim.datasets.dataset import Dataset, items_of, sample
from rsasim.datasets.languages import in_languages, languages_of
from rsasim.datasets.load import load
from rsasim.datasets.memory import as_dataset
from rsasim.errors import ConfigError
from rsasim.io.files import write_lines
from rsasim.io.json import Json, to_jsonable
from rsasim.io.paths import PathLike
from rsasim.matching import diagnosis
from rsasim.matching.checks import FEWEST_CLIPS, TranscriptCheck, transcribed
from rsasim.matching.copies import Copies
from rsasim.matching.estimates import summary_of
from rsasim.matching.excerpts import Excerpt, Excerpts, excerpts_of
from rsasim.matching.fit import ROUNDS
from rsasim.matching.page import estimate_rows, match_page
from rsasim.matching.place import MatchedPlace, match_place
from rsasim.matching.places import MOST_PLACES, places_of
from rsasim.matching.recipe import noise_folder, recipe_lines
from rsasim.models.build import ModelLike, as_model
from rsasim.models.model import Model
from rsasim.notices import forget_notices, notice, pluralize, progress_bar
from rsasim.speech.silero import RATE, Silero

MOST_RECORDINGS = 200
_FIELD_EXCERPTS, _CLEAN_EXCERPTS = 60, 72
_LEAST_SPEECH_S = 3.0
_MOST_EXAMPLES = 20


@dataclasses.dataclass(frozen=True)
class Match:
    """The result of `match`. Printing it gives the estimates and the warnings.

    Attributes:
        path: The folder that was written.
        estimates: What ``estimates.json`` holds, such as the median ``snr_db`` and a row for each recording.
        pipelines: The fitted `Pipeline` of each place, by its name. Pass them to `sweep` or `generate`.

    Example:
        >>> import rsasim as rs
        >>> found = rs.match("recordings", "clean.jsonl", out="matched")  # doctest: +SKIP
        >>> found.estimates["fit"], found.recipe.name  # doctest: +SKIP
        ('good', 'recipe.yaml')
    """

    path: Path
    estimates: Json = dataclasses.field(repr=False)
    pipelines: Mapping[str, Pipeline] = dataclasses.field(repr=False)

    @property
    def recipe(self) -> Path:
        """The recipe, for ``recipe=`` or `load_pipeline`."""
        return self.path / "recipe.yaml"

    @property
    def report(self) -> Path:
        """The page that shows how well the simulation fits."""
        return self.path / "report.html"

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        for place in self.estimates["places"]:
            count = pluralize(place["recordings"], "recording")
            yield f"{place['name']}: {count}. Each line gives the median and the spread."
            yield from (f"  {title:30}{median:>11}   {spread}" for title, median, spread in estimate_rows(place))
            checks = map(diagnosis.check_words, place["checks"])
            warnings = (f"Warning: {text}" for text in place["warnings"])
            for text in (diagnosis.VERDICTS[place["fit"]], *warnings, *checks, place["noise"]):
                yield f"\n{textwrap.fill(text, 110)}"
            yield ""
        yield f"Report: {self.report}"
        yield f"Next:   rsasim sweep recipe={shlex.quote(str(self.recipe))} data=CLEAN out=FOLDER"


def match(
    field: Any,
    data: Any,
    *,
    out: PathLike,
    places: int | None = None,
    model: ModelLike | None = "whisper-tiny",
    examples: int = 4,
    language: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: bool = True,
) -> Match:
    """Fit a pipeline that makes clean speech sound like your own recordings from a real place.

    The noise is taken from the recordings, without their talkers' words. The room, the colour, the SNR and the line are
    then adjusted until the clean speech, rendered, measures as the recordings do. ``out`` gets ``recipe.yaml``, its
    noise, ``estimates.json`` and ``report.html``.

    Args:
        field: The recordings from the real place, as a path, a dataset from `load`, or anything else that `wrap` takes.
            They need no transcripts. About twenty utterances by several talkers are enough.
        data: The clean speech, given in the same way. If it holds clean copies of some recordings, under the same name
            or with the same transcript, they are used to check and correct the fit.
        out: The folder to write to. It must be new, empty, or hold an earlier match.
        places: How many different places the recordings come from, from 1 to 6. Each becomes a condition. By default
            only recordings that sound clearly different are kept apart.
        model: The recogniser that checks and corrects the fit, if both sets have transcripts. It is a name, a `Model`
            or a function. With None, transcripts are not used.
        examples: How many recordings of each place the report plays, from 0 to 20. With 0, the folder holds none of
            the talkers' words.
        language: The code of the spoken language, for the recogniser. By default it comes from the data.
        seed: A whole number from 0. The same seed and input give the same folder.
        overwrite: Whether to replace an earlier match in ``out``, with any edits that you made to it.
        progress: Whether to show a progress bar.

    Returns:
        The folder, the estimates and the pipelines.

    Raises:
        ConfigError: If either set has under 3 s of speech.

    Example:
        >>> import rsasim as rs
        >>> clean = rs.load("clean.jsonl")  # doctest: +SKIP
        >>> found = rs.match("recordings", clean, out="matched")  # doctest: +SKIP
        >>> rs.sweep(clean, found.pipelines, models="whisper-tiny", out="run")  # doctest: +SKIP
    """
    forget_notices()
    count = None if places is None else integer("places", places, 1, MOST_PLACES)
    examples, seed = integer("examples", examples, 0, _MOST_EXAMPLES), integer("seed", seed, 0)
    folder = staging_path(out, "match")
    if not flag("overwrite", overwrite) and (folder / "recipe.yaml").exists():
        raise ConfigError(f"out={out} holds an earlier match. Choose another out, or add overwrite=true to replace it.")
    field, data = _sampled(_dataset("field", field, folder)), _dataset("data", data, folder)
    Silero()
    checker = _Transcripts(field, data, model, language)
    recorded, clean = (
        _spoken("field", field, _FIELD_EXCERPTS),
        _spoken("data", sample(data, _CLEAN_EXCERPTS), _CLEAN_EXCERPTS),
    )
    by_id: dict[str, list[Excerpt]] = {}
    for excerpt in recorded.found:
        by_id.setdefault(excerpt.clip.id, []).append(excerpt)
    groups, copies, found = places_of(by_id, count), Copies(data, recorded.found), []

    with (
        staging(folder, "match", overwrite=overwrite) as target,
        progress_bar("Fitting", len(groups) * (len(ROUNDS) + 1), show=progress, unit="round") as bar,
    ):
        for number, ids in enumerate(groups, 1):
            name, own = f"place_{number}" if groups[1:] else "matched", [each for id in ids for each in by_id[id]]
            with tempfile.TemporaryDirectory() as scratch:
                evidence = copies.of(own), checker.check_for(ids)
                found.append(match_place(name, own, clean.found, *evidence, Path(scratch), seed, bar.update))
        estimates = _write(target, found, recorded.skipped, examples, seed)
    if examples:
        notice("report.html plays some of the recordings. To share the folder without their words, add examples=0.")
    noises = {place.name: folder / noise_folder(place, is_alone=len(found) == 1) for place in found}
    return Match(folder, estimates, {each.name: each.settings.pipeline(noises[each.name], each.name) for each in found})


class _Transcripts:
    """The recogniser and the clean sentences for the check, if both sets have enough transcripts."""

    def __init__(self, field: Dataset, data: Dataset, model: ModelLike | None, language: str | None) -> None:
        self._model: Model | None = None if model is None or model == "none" else as_model(model)
        self._name = model if isinstance(model, str) else "The recogniser"
        self._clean: list[Clip] = []
        self._field = field
        if self._model is None or sum(bool(item.text) for item in items_of(field)) < FEWEST_CLIPS:
            return
        self._field = in_languages(field, languages_of(field, language))
        self._clean = transcribed(items_of(sample(in_languages(data, languages_of(data, language)), _CLEAN_EXCERPTS)))
        if len(self._clean) < FEWEST_CLIPS:
            notice("The recordings' transcripts cannot check the fit, because the clean speech has too few of its own.")
            return
        notice(f"Some recordings have transcripts, so {self._name} checks the fit. To save that time, add model=none.")
        try:
            self._model.describe()
        except ConfigError as error:
            raise ConfigError(f"{error} To match without this check, add model=none.") from error

    def check_for(self, ids: Sequence[str]) -> TranscriptCheck | None:
        """The check for some recordings, if enough of them have transcripts."""
        if self._model is None or len(self._clean) < FEWEST_CLIPS:
            return None
        clips = transcribed(item for item in items_of(self._field) if item.id in ids)
        return TranscriptCheck(self._name, self._model, clips, self._clean) if len(clips) >= FEWEST_CLIPS else None


def _dataset(key: str, given: Any, out: Path) -> Dataset:
    dataset = as_dataset(load(given) if isinstance(given, (str, os.PathLike)) else given, RATE)
    if not len(dataset):
        raise ConfigError(f"{key} has no recordings.")
    if dataset.path and out.resolve().is_relative_to(dataset.path.resolve()):
        raise ConfigError(f"out={out} lies inside {key}, so its noise would later be read as speech. Choose another.")
    return dataset


def _sampled(field: Dataset) -> Dataset:
    if len(field) > MOST_RECORDINGS:
        notice(f"Of the {len(field):,} recordings, a fixed sample of {MOST_RECORDINGS} is used.")
    return sample(field, MOST_RECORDINGS)


def _spoken(key: str, dataset: Dataset, most: int) -> Excerpts:
    """A dataset's excerpts, provided that they hold enough speech for any fit."""
    excerpts = excerpts_of(dataset, most)
    first = next((f" For example, {id} is left out because {reason}." for id, reason in excerpts.skipped.items()), "")
    if (speech_s := sum(each.speech_s for each in excerpts.found)) < _LEAST_SPEECH_S:
        raise ConfigError(
            f"{key} has too little speech for a match: {speech_s:.1f} s were found. Give about a minute.{first}"
        )
    if excerpts.skipped:
        notice(f"Of {key}, {len(excerpts.skipped)} of {pluralize(len(dataset), 'recording')} cannot be used.{first}")
    return excerpts


def _write(
    target: Target, places: Sequence[MatchedPlace], skipped: Mapping[str, str], examples: int, seed: int
) -> Json:
    """Write the folder's files, and return the estimates."""
    is_alone, rows = len(places) == 1, [row for place in places for row in place.recordings]
    general = list(diagnosis.of_skipped(len(skipped), len(rows)))
    cautions = {place.name: [*general, *diagnosis.of_place(place)] for place in places}
    estimates: Json = to_jsonable(
        {
            **summary_of([each for place in places for each in place.estimates]),
            "octaves_hz": OCTAVES_HZ,
            "fit": diagnosis.verdict_of(each for own in cautions.values() for each in own),
            "warnings": list(dict.fromkeys(each.text for own in cautions.values() for each in own)),
            "places": [
                {
                    "name": place.name,
                    "recordings": len(place.recordings),
                    **summary_of(place.estimates),
                    "fit": diagnosis.verdict_of(cautions[place.name]),
                    "warnings": [each.text for each in cautions[place.name]],
                    "checks": place.checks,
                    "noise": place.fit.noise.contents,
                }
                for place in places
            ],
            "recordings": rows,
            "skipped": skipped,
            "seed": seed,
            "rsasim_version": rsasim.__version__,
        }
    )
    for place in places:
        place.fit.noise.write(target.staged / noise_folder(place, is_alone=is_alone))
        if not is_alone:
            write_lines(target.path(f"{place.name}.yaml"), recipe_lines([place], is_alone=False))
    write_lines(target.path("recipe.yaml"), recipe_lines(places, is_alone=is_alone))
    write_lines(target.path("estimates.json"), [json.dumps(estimates, indent=1)])
    write_lines(target.path("report.html"), [match_page(places, general, skipped, examples)])
    return estimates
