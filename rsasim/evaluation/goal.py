"""What a threshold search looks for."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

from rsasim.core.config_groups import setting_for
from rsasim.core.metric import PERCENT
from rsasim.core.settings import number, title
from rsasim.errors import ConfigError
from rsasim.tasks.task import Task

_STEPS, _MOST_STEPS = 40, 1000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Goal:
    """Checked settings; `threshold` explains each."""

    key: str = "mix.snr_db"
    range: Sequence[float] | None = None
    step: float | None = None
    target: float = 0.5
    metric: str | None = None

    def __post_init__(self) -> None:
        title("threshold.key", self.key)
        number("threshold.target", self.target, -1e9, 1e9)
        self.levels()

    def check_target(self, tasks: Iterable[Task]) -> None:
        """Refuse a target that is no fraction, unless the search may be on a metric that has another unit."""
        # A task declares its main metric first.
        searched = (task.declared_metrics if self.metric else task.declared_metrics[:1] for task in tasks)
        declared = [metric for own in searched for metric in own if self.metric in (None, metric.name)]
        # A target of 50 is far more likely a percentage than a WER of 5000%.
        if all(metric.unit == PERCENT for metric in declared):
            number("threshold.target, a fraction,", self.target, 0, 1.5)

    def levels(self) -> list[float]:
        """The values that may be tried, in rising order."""
        declared = setting_for(self.key)
        ends = declared.search if self.range is None else self.range
        if not isinstance(ends, Sequence) or len(ends) != 2:
            raise ConfigError(f"A search along {self.key} needs its two ends. Add threshold.range=[LOW,HIGH].")
        low, high = sorted(number("threshold.range", end, -1e6, 1e6) for end in ends)
        takes_whole_steps = declared.whole or (declared.search is not None and high - low >= 4)
        usual = 1 if takes_whole_steps and high - low <= _MOST_STEPS else (high - low) / _STEPS
        if low == high:
            raise ConfigError("The two ends of threshold.range must differ.")
        step = number(
            "threshold.step", usual if self.step is None else self.step, (high - low) / _MOST_STEPS, high - low
        )
        values = {float(f"{round(min(low + i * step, high), 9):.6g}") for i in range(int((high - low) / step) + 2)}
        return [int(value) if value.is_integer() else value for value in sorted(values)]
