"""What a score measures: its unit, its direction and how it is shown."""

from __future__ import annotations

import dataclasses
from typing import Literal

from rsasim.core.settings import choice, integer, store, title
from rsasim.errors import ConfigError

PERCENT = "%"


@dataclasses.dataclass(frozen=True)
class Metric:
    """A metric's declaration: its unit, its direction, and the words in which the report explains it.

    A task lists these in its ``declared_metrics``. A metric that is not declared is a share, and is shown in percent.

    Attributes:
        name: Its key in what `Task.score` returns.
        title: What the report calls it, such as ``WER``. By default it is the name, with spaces.
        unit: ``%`` for a share from 0 to 1, which is shown times 100. A value in any other unit, such as ``s``, ``dB``
            or ``per hour``, is shown as it is. A plain number has the empty unit.
        better: Whether ``lower`` or ``higher`` values are better. It is None if neither is.
        decimals: How many decimals are shown.
        interval: How its confidence interval is found. ``share`` stays between 0 and 1. ``rate`` is for a count of
            errors or events that has no upper limit. ``mean`` is symmetric. ``trials`` is Wilson's interval, which
            takes clips to be independent. ``events`` is for a count in some length of time, such as triggers an hour.
            By default it is ``share`` for the unit ``%``, and ``mean`` for any other.
            The verdicts on a ``rate`` in ``%`` cap each clip at 100%.
        meaning: A sentence or two that explain it to a reader who has never met it.
        reading: A value in words, with ``{}`` for the number, such as ``{} errors for every 100 words``.

    Example:
        >>> import rsasim as rs
        >>> delay = rs.Metric("delay_s", title="delay", unit="s", better="lower", reading="a delay of {} s")
        >>> delay.interval
        'mean'
    """

    name: str
    _: dataclasses.KW_ONLY
    title: str = ""
    unit: str = PERCENT
    better: Literal["lower", "higher"] | None = "higher"
    decimals: int = 1
    interval: Literal["auto", "share", "rate", "mean", "trials", "events"] = "auto"
    meaning: str = ""
    reading: str = ""

    def __post_init__(self) -> None:
        title("A metric's name", self.name)
        integer(f"{self.name}.decimals", self.decimals, 0, 12)
        if self.better is not None:
            choice(f"{self.name}.better", self.better, ("lower", "higher"))
        if (
            choice(f"{self.name}.interval", self.interval, ("auto", "share", "rate", "mean", "trials", "events"))
            == "auto"
        ):
            store(self, interval="share" if self.unit == PERCENT else "mean")
        store(self, title=str(self.title or self.name.replace("_", " ")), unit=str(self.unit or ""))
        store(self, meaning=str(self.meaning or ""), reading=str(self.reading or ""))
        if self.reading and "{}" not in self.reading:
            raise ConfigError(f"{self.name}.reading needs {{}} where the number goes, as in '{{}} errors a minute'.")

    @property
    def factor(self) -> int:
        """What a stored value is multiplied by when it is shown."""
        return 100 if self.unit == PERCENT else 1
