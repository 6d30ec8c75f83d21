"""The records of a corpus, as they are in ``manifest.jsonl``, ``skipped.jsonl`` and ``run.json``.

They are plain dicts at run time. Their keys are declared here so that mypy checks them. docs/files.md says what each
key means.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NotRequired, TypeAlias, TypedDict

if TYPE_CHECKING:
    from rsasim.text.languages import LanguageRecord

Params: TypeAlias = Mapping[str, object]
"""A condition's value on each axis, by the axis's key. It is None where the axis does not apply."""

Meta: TypeAlias = Mapping[str, object]
"""The other columns of a source dataset."""


class Word(TypedDict):
    """A word with its times in seconds."""

    text: str
    start: float
    end: float
    kind: str


SourceLabel = TypedDict(
    "SourceLabel",
    {
        "class": str,
        "placement": str | None,
        "position_m": list[float] | None,
        "end_m": list[float] | None,
        "active_s": list[list[float]] | None,
    },
)
"""A noise source in a clip."""

BurstLabel = TypedDict("BurstLabel", {"class": str, "start_s": float, "end_s": float})
"""A burst of noise in a clip."""


class Turn(TypedDict):
    """An utterance in a session, from the start of its speech to the end, in seconds."""

    start: float
    end: float
    id: str
    speaker: str | None
    text: str | None


class StepRecord(TypedDict):
    """A stage's plan for one clip. Only that stage knows the plan's type."""

    name: str
    renderer: str
    plan: Any


class Measurements(TypedDict, total=False):
    """What was measured on a clip. These are the keys that are read elsewhere, and any stage may add others."""

    snr_db: float | None
    speech_band_snr_db: float | None
    intact_snr_db: float
    source_snr_db: list[float] | None
    rt60_s: float | None
    rir_lead: int | None
    dry_level_db: float
    gain_db: float
    speech_db_spl: float | None
    noise_db_spl: float | None
    active_s: list[float]
    k: int
    sources: list[SourceLabel]
    bursts: list[BurstLabel]
    voice: str
    target_text: str
    hidden_text: str
    speech_rate: float | None
    pitch_semitones: float | None
    voice_gain_db: float
    effort_db: float
    overload_share: float | None
    speech_s: list[list[float]]
    turns: list[Turn]
    playback_s: list[list[float]]
    echo_delay_ms: float
    ser_db: float


class Row(TypedDict):
    """A line of ``manifest.jsonl``: one item in one condition."""

    id: str
    source_id: str
    condition: str
    params: Params
    audio_filepath: str
    sha256: str
    duration: float
    sample_rate: int
    text: str | None
    verbatim_text: str | None
    words: list[Word] | None
    stems: dict[str, str | None] | None
    stems_sha256: dict[str, str | None] | None
    measured: Measurements
    steps: list[StepRecord]
    source_digest: str
    meta: Meta


class Skip(TypedDict):
    """A line of ``skipped.jsonl``: an item that could not be made in a condition."""

    source_id: str
    condition: str
    reason: str


class Asset(TypedDict):
    """A folder of audio that a stage takes files from."""

    path: str
    digest: str
    address: NotRequired[str]


class StageRecord(TypedDict):
    """A stage of a condition. ``settings`` is what `Stage.describe` gave."""

    renderer: str
    settings: Mapping[str, object]
    plugins: NotRequired[dict[str, str]]


class ConditionRecord(TypedDict):
    """A condition, with its stages by slot in the order in which they run. Scores alone have no stages."""

    name: str
    params: Params
    baseline: str | None
    stages: NotRequired[dict[str, StageRecord]]


class RowCounts(TypedDict):
    """How many source items a finished corpus has, and how many lines in each listing."""

    items: int
    rows: int
    skipped: int


class RunConfig(TypedDict, total=False):
    """The data and the options of a run. A folder that has only scores lacks most of them."""

    data: str | None
    address: str | None
    layout: str | None
    reading: Mapping[str, object] | None
    seed: int
    limit: int | None
    sample_rate: int
    format: str
    stems: bool
    backend: str
    device: str
    encoding: str | None
    inferred_encodings: Sequence[str] | None
    predictions: str
    corpus: str | None


class ShardRecord(TypedDict):
    """Which part of a run a folder is. ``predicted`` is None unless the run is a sweep."""

    index: int
    count: int
    ids_digest: str
    signal_metrics: list[str]
    predicted: bool | None


class TaskRecord(TypedDict, total=False):
    """What scoring and the report need to know of a task. The task's own settings stand beside these keys."""

    kind: str
    lower_is_better: list[str]
    is_pooled: bool
    sliced_by: str
    rules: int
    declared_metrics: list[Mapping[str, object]]


class ConditionStop(TypedDict):
    """Where a model stopped in a condition: at the ``precision``, or when the ``data`` or the ``budget`` ran out."""

    clips: int
    margin: float | None
    reason: str


class ModelStopping(TypedDict):
    """How a model was tested in rounds. ``of_clips`` is how many clips the data had to give."""

    precision: float | None
    budget: int | None
    of_clips: int
    conditions: dict[str, ConditionStop]


class Change(TypedDict):
    """A difference on the same clips, with its interval. ``is_clear`` says that it is harmful beyond chance."""

    value: float | None
    low: float | None
    high: float | None
    is_clear: bool


class Find(TypedDict):
    """A condition that a search found, as it did on clips that the search never saw.

    Attributes:
        change: Its difference from conditions that are drawn at random from the ranges, whose score is ``typical``.
        effects: For each setting, its difference from the same condition with other values of that setting.
    """

    condition: str
    settings: dict[str, object]
    value: float | None
    typical: float | None
    change: Change
    effects: dict[str, Change]


class LostTrials(TypedDict):
    """How many of a search's clips had no score, the commonest reason, and the setting that most of them had."""

    count: int
    of_clips: int
    reason: str
    setting: dict[str, object]


class SearchRecord(TypedDict):
    """What `search` did and found. With a ``rival``, each score is the model's less the rival's."""

    model: str
    rival: str | None
    task: str
    metric: str
    varied: list[str]
    held: dict[str, object]
    calls: int
    tried: int
    search_clips: int
    confirmation_clips: int
    finds: list[Find]
    lost: NotRequired[LostTrials]


class RunRecord(TypedDict):
    """``run.json``."""

    format_version: int
    complete: bool
    counts: NotRequired[RowCounts | None]
    command: list[str] | None
    config: RunConfig
    backend: str | None
    versions: dict[str, str]
    conditions: list[ConditionRecord]
    kind: NotRequired[str]
    earlier_versions: NotRequired[list[dict[str, str]]]
    language: NotRequired[LanguageRecord]
    shard: NotRequired[ShardRecord]
    models: NotRequired[dict[str, Mapping[str, object]]]
    tasks: NotRequired[dict[str, TaskRecord]]
    slices: NotRequired[list[str]]
    weights: NotRequired[dict[str, float]]
    results: NotRequired[dict[str, int]]
    stopping: NotRequired[dict[str, ModelStopping]]
    search: NotRequired[SearchRecord]
