"""What a search looks for."""

from __future__ import annotations

import dataclasses

from rsasim.core.metric import Metric
from rsasim.core.registry import is_plugin
from rsasim.errors import ConfigError, suggest
from rsasim.evaluation.costs import check_scored_by_clip
from rsasim.evaluation.metrics import declared_by
from rsasim.evaluation.setup import Evaluation

USUAL_BUDGET = 600


@dataclasses.dataclass(frozen=True, kw_only=True)
class Aim:
    """The keys under ``search``; `search` explains each."""

    rival: str | None = None
    metric: str | None = None

    def model_in(self, evaluation: Evaluation) -> str:
        """The name of the model whose weakness is sought. Models and tasks that do not suit a search are refused."""
        names = list(evaluation.models)
        if not names:
            raise ConfigError("A search needs a model. Add one, such as model=whisper-tiny.")
        if self.rival is not None and (self.rival not in names or len(names) != 2):
            raise ConfigError(
                f"search.rival={self.rival} must be one of two models, as in model=NAME,{self.rival}. "
                f"The models are now: {', '.join(names)}."
            )
        if self.rival is None and names[1:]:
            raise ConfigError(
                f"A search is for one model. To find where {names[0]} trails {names[1]}, add search.rival={names[1]}. "
                "To find where each does worst, make a search for each."
            )
        if len(evaluation.tasks) > 1:
            raise ConfigError(f"A search follows one task. Choose one of: {', '.join(evaluation.tasks)}.")
        check_scored_by_clip(evaluation.tasks, "A search scores a few clips at a time, so choose another task.")
        if self.metric and not any(is_plugin(type(task)) for task in evaluation.tasks.values()):
            self.metric_among(evaluation, [])
        return next(name for name in names if name != self.rival)

    def metric_among(self, evaluation: Evaluation, given: list[str]) -> Metric:
        """The metric to follow, of those that the task gave."""
        ((name, task),) = evaluation.tasks.items()
        known = list(dict.fromkeys([*given, *(metric.name for metric in task.declared_metrics)]))
        if self.metric is not None and self.metric not in known:
            raise ConfigError(f"search.metric={self.metric} is not one of {name}'s. {suggest(self.metric, known)}")
        metric = declared_by(task, self.metric or known[0])
        if metric.better is None:
            raise ConfigError(f"No value of {metric.name} is worse than another. Choose another search.metric.")
        return metric
