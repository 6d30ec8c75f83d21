"""What a stage is, and all that it can say about itself. Config, help, names, replay and verify derive from this."""

from __future__ import annotations

import dataclasses
import inspect
import types
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self

from typing_extensions import TypeVar

from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.core.records import Params, Row, StageRecord
from rsasim.core.registry import Registry, is_plugin
from rsasim.core.settings import Setting, Settings, check_settings, construct, identity_of, settings_of
from rsasim.core.words import Words, named, value_words
from rsasim.core.workspace import Workspace
from rsasim.dsp.audio import Audio
from rsasim.errors import ConfigError
from rsasim.functions.fingerprint import class_digest
from rsasim.io.files import file_digest
from rsasim.io.json import json_digest
from rsasim.io.paths import existing_path

if TYPE_CHECKING:
    from rsasim.core.config_groups import ConfigGroup
    from rsasim.core.pipeline import Pipeline

MICROPHONE = 800
"""The ``run_order`` of the stage that gives the microphone's signal. Later stages are measured against their input."""

Plan = TypeVar("Plan", default=Any)
_Shared = TypeVar("_Shared")


class Baseline(NamedTuple):
    """The changes that turn a pipeline into its baseline, which is the pipeline that a sweep compares it with.

    The usual baseline is the clean audio. A stage that needs another one returns this from `Stage.baseline_in`. For
    example, an enhancer is compared with the same audio before the enhancer.

    Attributes:
        stages: The stages to replace, by slot. None removes a stage, together with its values on the axes.
        params: New values for the axes that have changed, by key. By default the values stay as they are.
        in_corpus: Whether `generate` writes the baseline too. By default only a sweep does.
        is_fallback: Whether any other stage's baseline should be preferred to this one. By default the baseline of the
            last stage that has one is used.

    Example:
        >>> import rsasim as rs
        >>> pipeline = rs.Pipeline(channel=rs.Channel("telephone"), enhance=rs.Enhance("wavelet"))
        >>> baseline = rs.Baseline({"enhance": None})
        >>> list(pipeline.replace(**baseline.stages))
        ['channel']
    """

    stages: Mapping[str, Stage | None]
    params: Params = types.MappingProxyType({})
    in_corpus: bool = False
    is_fallback: bool = False


class StoredClip(NamedTuple):
    """A clip that was read back from a corpus. ``rsasim verify`` passes it to `Stage.verify_clip`.

    Attributes:
        row: The clip's row in the manifest. What the stages measured is under ``measured``.
        plan: The plan that this stage made for the clip.
        audio: The samples of the clip's file, as floats from -1 to 1.
        stems: The samples of its stems by name. A stem is one part of the mixture, such as ``speech`` or ``noise``. The
            dict is empty if the corpus has no stems.
        is_last: Whether this stage was the last one to run. If it was, ``audio`` is this stage's output.
        errors: A dict in which the stage may write how far each label is from the truth, in the label's unit. The
            command reports the largest value of each.

    Example:
        >>> import rsasim as rs
        >>> import numpy as np
        >>> def verify_clip(clip):
        ...     clip.errors["peak"] = float(abs(clip.audio).max()) - clip.row["measured"]["peak"]
        ...     if abs(clip.errors["peak"]) > 0.01:
        ...         yield "The peak is not as labelled."
        >>> stored = rs.StoredClip({"measured": {"peak": 0.25}}, {}, np.array([0.0, 0.5]), {}, True, {})
        >>> list(verify_clip(stored)), stored.errors
        (['The peak is not as labelled.'], {'peak': 0.25})
    """

    row: Row
    plan: Any
    audio: Audio
    stems: Mapping[str, Audio]
    is_last: bool
    errors: dict[str, float]


class Credit(NamedTuple):
    """A line of a dataset card about what a stage has synthesized: its heading, some names, and what follows them."""

    heading: str
    names: Collection[str]
    remark: str = "."


class SourceData:
    """The dataset that is being rendered, as `Stage.with_data` gets it."""

    def __init__(self, dataset: Sequence[Clip]) -> None:
        self.dataset = dataset
        self._shared: dict[object, Any] = {}

    def shared(self, make: Callable[[Any], _Shared]) -> _Shared:
        """What a function makes of the dataset. It is called once, however many conditions ask."""
        if make not in self._shared:
            self._shared[make] = make(self.dataset)
        made: _Shared = self._shared[make]
        return made


class _Declarations:
    # These stand outside the dataclass, so that a subclass can have a setting with one of their names.
    renderer: ClassVar[str]
    slot: ClassVar[str]
    after: ClassVar[str | None]
    run_order: ClassVar[float | None] = None
    needs: ClassVar[tuple[str, ...]] = ()
    chosen_by: ClassVar[str | None] = None
    measures: ClassVar[tuple[str, ...]] = ()
    makes_speech: ClassVar[bool] = False
    reads_words: ClassVar[bool] = False
    hides_words: ClassVar[bool] = False
    is_enhancer: ClassVar[bool] = False
    renders_quickly: ClassVar[bool] = False
    recorded_packages: ClassVar[tuple[str, ...]] = ()


@dataclasses.dataclass(frozen=True, eq=False)
class Stage(_Declarations, ABC, Generic[Plan]):
    """The base class of every change to a clip. Subclass it to add a perturbation of your own.

    A subclass is a frozen dataclass, and its fields are its settings. It needs the methods `plan` and `render`, and the
    attributes ``renderer``, ``slot`` and ``after``. Everything else has a default. A condition's name has the stage's
    slot in it, or its ``label`` property if you define one.

    Attributes:
        renderer: A name and a version, such as ``scene/1``. Raise the version whenever the same plan would sound
            different.
        slot: The stage's name in a pipeline and on the command line. Its random draws depend on this name too. A stage
            without a slot can stand in for a built-in one.
        after: The slot after which it runs. The pipeline need not have a stage in that slot.
        run_order: Its place as a number, if it has no ``after``. Lower numbers run first, and the built-in stages have
            numbers from 100 to 1000.
        needs: The other slots without which it would do nothing audible. By default there are none.
        chosen_by: The setting that gets its value from ``slot=NAME``. By default there is none, and ``slot=on`` turns
            the stage on.
        measures: The names of the values that `render` measures. A sweep can then split its scores by them.
        makes_speech: Whether it speaks the transcript, and so needs no recording.
        reads_words: Whether it works on a clip's words, and so needs to know their language.
        hides_words: Whether it takes words out of the audio. It must then keep the whole speech in the stem ``intact``.
        is_enhancer: Whether it is meant to help the model. A sweep then says if it does, and also tries it on clean
            speech.
        renders_quickly: Whether it takes only milliseconds for a clip. A small run then starts no worker processes.
        recorded_packages: The packages whose versions can change its audio. Their versions are written to ``run.json``.

    Example:
        >>> import rsasim as rs
        >>> import dataclasses
        >>> @dataclasses.dataclass(frozen=True)
        ... class Invert(rs.Stage):
        ...     renderer, slot, after = "invert/1", "invert", "mix"
        ...
        ...     def plan(self, clip, key):
        ...         return {}
        ...
        ...     def render(self, clip, plan):
        ...         return dataclasses.replace(clip, audio=-clip.audio), {}
        >>> clip = rs.load()[0]
        >>> bool((rs.Pipeline(invert=Invert())(clip).audio == -clip.audio).all())
        True
    """

    def __post_init__(self, *init_vars: object) -> None:
        check_settings(self, declared_slot(type(self)) or type(self).__name__, self.chosen_by)
        if mixed_in := getattr(super(), "__post_init__", None):
            mixed_in(*init_vars)

    def __eq__(self, other: object) -> bool:
        # A dataclass compares its fields instead. Any other subclass must not pass for one with other attributes.
        return type(other) is type(self) and identity_of(vars(other)) == identity_of(vars(self))

    def __hash__(self) -> int:
        return hash(type(self))

    @abstractmethod
    def plan(self, clip: Clip, key: Key) -> Plan:
        """Make every random choice for one clip.

        Args:
            clip: The clip as the earlier stages left it.
            key: The only source of random numbers that the stage may use.

        Returns:
            The choices as JSON values. They are stored, and a replay passes them to `render` again.
        """

    @abstractmethod
    def render(self, clip: Clip, plan: Plan) -> tuple[Clip, Mapping[str, object]]:
        """Carry out a plan. This method must make no random choices of its own.

        Args:
            clip: The clip as the earlier stages left it. Do not change it in place.
            plan: The result of `plan`.

        Returns:
            The new clip, and a dict of the values that were measured on it.

        Raises:
            ItemError: If the result would not be what the stage's label says. The clip is then skipped.
        """

    def bind(self, pipeline: Pipeline) -> Stage:
        """Adapt the stage to the other stages of a pipeline.

        To follow another stage, such as ``pipeline["mix"]``, return a copy that holds what it needs of that stage. Keep
        that in a field whose name begins with ``_``, so that it is not a config key. Pipelines whose bound stages are
        equal still share their work. Binding the copy again must give the same result as binding the original.

        Args:
            pipeline: The pipeline that the stage is in.

        Returns:
            The stage to run. By default it is this one.

        Raises:
            ConfigError: If the stage cannot work with the others.
        """
        return self

    def with_data(self, data: SourceData) -> Stage:
        """Take what the stage needs from the dataset, such as its other speakers.

        Args:
            data: The dataset that is being rendered, as ``data.dataset``.

        Returns:
            The stage to run. By default it is this one.
        """
        return self

    def usual_limit(self) -> int | None:
        """Say how many items a run takes if it has no ``limit``. This is asked after `with_data`.

        Returns:
            A number, for a stage that makes one clip of several items. The default, None, takes them all.
        """
        return None

    def prepare_batch(self, batch: Sequence[tuple[Clip, Plan, Workspace]]) -> None:
        """Do some of the work of `render` for several clips at once, as a GPU prefers. By default it does nothing.

        Args:
            batch: Each clip with its plan and its workspace. Keep the results in the workspace for `render` to find.
        """

    def check_result(self, clip: Clip, condition: str, params: Params) -> None:
        """Check a finished clip before it is stored. By default every clip passes.

        Args:
            clip: The clip after the last stage.
            condition: The condition's name.
            params: The condition's values on the axes.

        Raises:
            ItemError: If the clip should be skipped.
        """

    # What is stored, and how it is read back.

    def describe(self) -> dict[str, object]:
        """Describe everything that decides this stage's output. Stored clips are reused only while it is the same.

        Returns:
            A dict of JSON values, which is written to ``run.json``. By default it holds the settings.
        """
        described: dict[str, object] = dataclasses.asdict(self)
        if not described:
            # A subclass that is no dataclass has its settings as plain attributes.
            plain = {name: value for name, value in vars(self).items() if isinstance(value, (str, int, float, tuple))}
            return {name: value for name, value in plain.items() if not name.startswith("_")}
        for name, declared in self.declared_settings().items():
            if declared.asset and described[name] is not None:
                described[name] = _described_asset(name, described[name])
        return described

    def part_classes(self) -> Iterable[type]:
        """List the classes whose code makes the stage's audio.

        Returns:
            The classes. If one of them is a plug-in and its code changes, the stored clips are rendered again.
        """
        return [type(self)] if own_slot(type(self)) else []

    @classmethod
    def from_description(cls, described: Settings, in_memory: Settings) -> Self:
        """Build the stage again for a replay.

        Args:
            described: What `describe` returned. The values under ``digests`` are not settings.
            in_memory: The audio that was not in a folder and that the caller has passed again, by key.

        Returns:
            The stage.
        """
        # What bind has set is set again when the pipeline is made.
        settings = {name: value for name, value in described.items() if name != "digests" and name[:1] != "_"}
        for name, declared in cls.declared_settings().items():
            if declared.asset and isinstance(asset := settings.get(name), Mapping):
                settings[name] = asset.get("address") or asset.get("path")
        return cls.from_settings(settings)

    @classmethod
    def verify_clip(cls, clip: StoredClip) -> Iterable[str]:
        """Measure a stored clip again, for ``rsasim verify``.

        Args:
            clip: The clip as it was read from the corpus.

        Returns:
            A sentence for each label that is wrong. By default there are none.
        """
        return ()

    @classmethod
    def credit_in(cls, rows: Iterable[Row]) -> Credit | None:
        """Say what a dataset card should tell about the audio that this stage made.

        Args:
            rows: The rows of the corpus's manifest.

        Returns:
            A line for the card. The default, None, adds no line.
        """
        return None

    @classmethod
    def wording(cls, settings: Settings) -> Words:
        """What a report calls the stage. By default it is named after its slot and its choice.

        The report adds the settings that vary in the run, so the words need not give them.

        Args:
            settings: What `describe` stored in ``run.json``. An older run may lack some of them.

        Returns:
            A name for tables and a phrase for sentences, such as ``Words("mains hum", "with a mains hum")``.
        """
        name, choice = declared_slot(cls) or cls.renderer.partition("/")[0], settings.get(cls.chosen_by or "")
        return named(name if choice in (None, name) else f"{name} {value_words(choice)}")

    # What it is compared with.

    @classmethod
    def baseline_in(cls, pipeline: Pipeline, *, has_audio: bool) -> Baseline | None:
        """Say what a pipeline that has this stage should be compared with.

        Args:
            pipeline: The pipeline.
            has_audio: False for a dataset that has only text.

        Returns:
            The baseline, or None to compare the pipeline with the clean audio.
        """
        return Baseline({cls.slot: None}) if cls.is_enhancer and (has_audio or pipeline.speaks) else None

    def for_clean_audio(self) -> Stage | None:
        """Say what a sweep's clean audio keeps of this stage, such as the time after the speech.

        A stage that keeps anything also stays whole in the baseline of its own condition.

        Returns:
            The stage without the settings that are meant to harm a model. The default, None, keeps nothing.
        """
        return None

    @classmethod
    def enhancer_name(cls, stage: StageRecord, all_in_run: Sequence[StageRecord]) -> str:
        """Name a stored enhancer for the scores.

        Args:
            stage: The stage as ``run.json`` has it.
            all_in_run: The stages in this slot of every condition, so that the name can tell them apart.

        Returns:
            The name. By default it is the stored ``label``, or else the slot.
        """
        return str(stage["settings"].get("label") or cls.slot)

    # Its config group.

    @classmethod
    def declared_settings(cls) -> Mapping[str, Setting]:
        """List the stage's settings.

        Returns:
            What is declared of each setting, by name. By default the settings are its fields.
        """
        return {name: declared for name, declared in settings_of(cls).items() if not name.startswith("_")}

    def given_settings(self) -> dict[str, object]:
        """Read the values of the stage's settings.

        Returns:
            The values from which `from_settings` would make this stage again.
        """
        return {name: getattr(self, name) for name in settings_of(type(self))}

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Build the stage from the values of a config.

        Args:
            settings: The values, by the names of the settings.

        Returns:
            The stage.

        Raises:
            ConfigError: If the stage does not have one of the settings.
        """
        return construct(cls, declared_slot(cls) or cls.__name__, settings)

    @classmethod
    def unused_settings(cls, settings: Settings) -> dict[str, str]:
        """Find the settings that would have no effect, so that a user who gives one can be told.

        Args:
            settings: The values that were given.

        Returns:
            Each such setting, with a choice that would give it an effect. By default there are none.
        """
        return {}

    @classmethod
    def implied_choice(cls, settings: Settings) -> str | None:
        """Choose for a user who gives some settings of the stage and does not name the stage itself.

        Args:
            settings: The values that were given.

        Returns:
            The value of ``slot=`` that they imply, or None if they imply none.
        """
        return "on" if cls.chosen_by is None else None

    @classmethod
    def config_groups(cls) -> Sequence[ConfigGroup]:
        """Say how the stage's config keys are read.

        Returns:
            Its config groups. A stage needs its own group only if its keys do more than give values to settings.
        """
        from rsasim.core.config_groups import ConfigGroup

        return [ConfigGroup(cls)]


STAGES: Registry[type[Stage]] = Registry("stage", Stage, "slot", ["rsasim.stages"], renders=True)


def declared_slot(kind: type[Stage]) -> str | None:
    """A stage's own slot. A setting that happens to be called ``slot`` is none."""
    return None if "slot" in settings_of(kind) else getattr(kind, "slot", None)


def own_slot(kind: type[Stage]) -> str | None:
    """The slot that a class declares itself. One that it only inherits is none."""
    return declared_slot(kind) if "slot" in vars(kind) else None


def declared_after(kind: type[Stage]) -> str | None:
    """The slot that a stage runs after. A setting that happens to be called ``after`` is none, unless it is text."""
    after = getattr(kind, "after", None)
    return after if isinstance(after, str) and (kind.run_order is None or "after" not in settings_of(kind)) else None


def check_declarations(kind: type[Stage]) -> None:
    """Refuse the class of a slot for the mistakes that would otherwise show up far from their cause."""
    annotations = inspect.get_annotations(kind)
    settings = [name for name in annotations if "ClassVar" not in str(annotations[name])]
    if settings and "__dataclass_fields__" not in vars(kind):
        raise ConfigError(f"{kind.__name__} has settings, so it needs the line @dataclasses.dataclass(frozen=True).")
    for name in ("needs", "measures"):
        if isinstance(value := getattr(kind, name), str) and name not in settings_of(kind):
            raise ConfigError(f'{kind.__name__}.{name} must be a tuple. Write {name} = ("{value}",).')


def label_of(stage: Stage) -> str | None:
    """A stage's ``label``. One that has its own slot and no label is named after the slot and its choice."""
    slot = declared_slot(type(stage))
    usual = slot and (slot if stage.chosen_by is None else f"{slot}_{getattr(stage, stage.chosen_by)}")
    return getattr(stage, "label", usual)


def describe_stage(stage: Stage) -> StageRecord:
    """A stage as ``run.json`` has it."""
    record: StageRecord = {"renderer": stage.renderer, "settings": stage.describe()}
    if plugins := [kind for kind in stage.part_classes() if is_plugin(kind)]:
        record["plugins"] = {f"{kind.__module__}:{kind.__qualname__}": class_digest(kind) for kind in plugins}
    return record


def _described_asset(key: str, value: object) -> dict[str, str]:
    path = existing_path(key, value)
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    digests = {file.relative_to(path).as_posix(): file_digest(file) for file in files}
    return {"path": str(path), "digest": json_digest(digests)[:16]}
