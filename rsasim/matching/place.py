"""Everything that a match finds for one place."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path

from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.errors import ItemError
from rsasim.matching.checks import FEWEST_CLIPS, Check, CheckResult, CopyCheck, rendered
from rsasim.matching.copies import Copy
from rsasim.matching.estimates import Estimates, Recording, SnrMeter, estimates_of, recordings_of
from rsasim.matching.excerpts import Excerpt, excerpt_of
from rsasim.matching.fit import Fit, Fitter
from rsasim.matching.settings import Fitted
from rsasim.speech.silero import RATE

_SIMULATED_CLIPS = 32
_FEWEST_COPIES_TO_FIT_ON, _LEAST_SHARE_OF_COPIES = 8, 0.8


@dataclasses.dataclass(frozen=True, eq=False)
class MatchedPlace:
    """One condition of a match.

    Attributes:
        settings: Those of the fit, with any correction by the checks.
        estimates: Those of each excerpt of the field.
        simulated: Clean clips that went through the finished pipeline, and were then measured as if they were recorded.
    """

    name: str
    field: Sequence[Excerpt]
    clean: Sequence[Excerpt]
    fit: Fit
    settings: Fitted
    meter: SnrMeter
    estimates: list[Estimates]
    checks: list[CheckResult]
    simulated: list[Excerpt]

    @functools.cached_property
    def recordings(self) -> list[Recording]:
        """The estimates of each recording."""
        return recordings_of(self.field, self.estimates, self.name)


def match_place(
    name: str,
    field: Sequence[Excerpt],
    clean: Sequence[Excerpt],
    copies: Sequence[Copy],
    transcripts: Check | None,
    scratch: Path,
    seed: int,
    advance: Callable[[], object],
) -> MatchedPlace:
    """Fit a place, check the fit, and render the clips that show it."""
    # With the same talkers and words on both sides, every difference is the place's.
    has_copies = len(copies) >= max(_FEWEST_COPIES_TO_FIT_ON, _LEAST_SHARE_OF_COPIES * len(field))
    fit = Fitter(field, [each.clean for each in copies] if has_copies else clean, scratch, Key(seed, name)).fit(advance)
    settings, noise = fit.settings, scratch / "noise"
    results: list[CheckResult] = []
    fit.noise.write(noise)
    for check in (CopyCheck(copies), transcripts):
        if check and check.recordings >= FEWEST_CLIPS:
            # Copies say more than transcripts, so transcripts correct the fit only where there are none.
            result, settings = check.run(settings, noise, seed, may_correct=not results)
            results.append(result)

    sources = (clean[index % len(clean)].clip for index in range(_SIMULATED_CLIPS))
    clips = [Clip(f"{clip.id}/{index}", clip.audio, RATE) for index, clip in enumerate(sources)]
    simulated = []
    for _, clip in rendered(clips, settings.pipeline(noise), seed):
        with contextlib.suppress(ItemError):
            simulated.append(excerpt_of(dataclasses.replace(clip, stems={})))
    meter = SnrMeter.calibrated(fit)
    advance()
    rows = estimates_of(field, fit, meter)
    return MatchedPlace(
        name, field, clean, dataclasses.replace(fit, simulated=[]), settings, meter, rows, results, simulated
    )
