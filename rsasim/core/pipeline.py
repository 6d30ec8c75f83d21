"""A pipeline: stages by slot, in the order in which they run."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rsasim.core.clip import Clip
from rsasim.core.keys import Key
from rsasim.core.policies import POLICY, Policy, options_of
from rsasim.core.registry import is_plugin, register, rendering_plugins
from rsasim.core.settings import check_settings, integer
from rsasim.core.stage import (
    MICROPHONE,
    STAGES,
    SourceData,
    Stage,
    check_declarations,
    declared_after,
    declared_slot,
    own_slot,
)
from rsasim.core.walk import render_one
from rsasim.dsp.backend import Backend
from rsasim.errors import ConfigError, suggest

MAX_OUTCOMES = 4096


class Pipeline(Mapping[str, Stage]):
    """A set of stages that together turn a clean clip into a perturbed one.

    Each stage is given as a keyword, which is called its slot. The stages always run in the same order, however you
    write them: ``session``, ``voice``, ``accent``, ``prosody``, ``disfluency``, ``lombard``, ``silence``, ``cue``,
    ``timing``, ``scene``, ``mix``, ``microphone``, ``playback``, ``channel`` and ``enhance``. A pipeline with no stages
    leaves the clip as it is.

    Args:
        **stages: The stages by slot, such as ``channel=Channel("telephone")``. None leaves a slot empty. A ``scene``
            needs a ``mix``, which sets the level of its noise.

    Example:
        >>> import rsasim as rs
        >>> pipeline = rs.Pipeline(mix=rs.Mix(snr_db=5), scene=rs.Scene.preset("classroom", k=2))
        >>> list(pipeline)
        ['scene', 'mix']
        >>> noisy = pipeline(rs.load()[0], seed=0)
        >>> noisy.measured["snr_db"]
        5.0
    """

    def __init__(self, **stages: Stage | None) -> None:
        present = {slot: stage for slot, stage in stages.items() if stage is not None}
        self._kinds = {slot: _kind_in(slot, stage) for slot, stage in present.items()}
        self._places = {slot: place_of(kind, self._kinds) for slot, kind in self._kinds.items()}
        self._stages = {slot: present[slot] for slot in sorted(present, key=self._places.__getitem__)}
        self._policies = {slot: stage for slot, stage in self.items() if isinstance(stage, Policy)}
        if math.prod(len(policy.outcomes) for policy in self._policies.values()) > MAX_OUTCOMES:
            raise ConfigError(f"The policies have more than {MAX_OUTCOMES:,} combinations, which is the limit.")
        for slot, stage in self.items():
            if lacking := {needed for option in options_of(stage) for needed in option.needs} - present.keys():
                raise ConfigError(
                    f"{slot} does nothing without {min(lacking)}. Give every condition that has {slot} that "
                    'stage too, as scene=classroom or Pipeline(scene=Scene.preset("classroom"), mix=Mix()) does.'
                )
        self._drawn: dict[tuple[int, ...], Pipeline] = {}
        if self._policies:
            every = itertools.product(*(range(len(policy.outcomes)) for policy in self._policies.values()))
            self._drawn = {indices: self._with_outcomes(indices) for indices in every}
        else:
            for slot, stage in self.items():
                self._stages[slot] = stage.bind(self)

    def __getitem__(self, slot: str) -> Stage:
        return self._stages[slot]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stages)

    def __len__(self) -> int:
        return len(self._stages)

    def __repr__(self) -> str:
        return f"Pipeline({', '.join(f'{slot}={stage!r}' for slot, stage in self.items())})"

    def __call__(self, clip: Clip, *, seed: int = 0, backend: str = "auto", device: str = "cpu") -> Clip:
        """Render one clip. The result depends on the seed and the clip's id, and not on any earlier call.

        Args:
            clip: The clip to perturb. It is not changed.
            seed: A whole number from 0 up. Another seed gives other random choices, such as another room.
            backend: What computes the convolutions: ``numpy``, ``torch``, or ``auto`` to choose one for the device.
            device: Where they are computed, such as ``cpu`` or ``cuda``.

        Returns:
            A new clip. Its ``measured`` holds what the stages measured, such as the SNR.
        """
        if not isinstance(clip, Clip):
            raise ConfigError("A pipeline takes a Clip. Make one with Clip.from_array(audio, sample_rate, id=...).")
        return render_one(clip, self, Key(integer("seed", seed, 0), clip.id), Backend.choose(backend, device))

    def __getstate__(self) -> tuple[list[object], dict[str, object]]:
        # A worker looks effects and sounds up by name, so it needs the plug-ins that this process has.
        return rendering_plugins(), vars(self)

    def __setstate__(self, state: Any) -> None:
        register(*state[0])
        vars(self).update(state[1])

    @property
    def speaks(self) -> bool:
        """Whether it makes its own speech, and so needs only text."""
        return any(kind.makes_speech for kind in self._kinds.values())

    @property
    def reads_words(self) -> bool:
        """Whether it has a stage that works on a clip's words, and so needs their language."""
        return any(kind.reads_words for kind in self._kinds.values())

    def kind_of(self, slot: str) -> type[Stage]:
        """Find the class that declares a slot.

        Args:
            slot: A slot that this pipeline fills.

        Returns:
            The class. If your own stage stands in for a built-in one, it is the built-in class.
        """
        return self._kinds[slot]

    def is_after_microphone(self, slot: str) -> bool:
        """Tell whether a stage works on the microphone's signal, as a codec does.

        Args:
            slot: A slot that this pipeline fills.

        Returns:
            True if the stage runs after ``mix``.
        """
        return self._places[slot] > (MICROPHONE,)

    def replace(self, **stages: Stage | None) -> Pipeline:
        """Make a copy of the pipeline with some stages added, replaced or removed.

        Args:
            **stages: The new stages by slot. None removes the stage in that slot.

        Returns:
            The new pipeline. This one is not changed.
        """
        return Pipeline(**{**self._stages, **stages})

    def with_data(self, data: SourceData) -> Pipeline:
        """Give the stages what they need from the dataset, such as its other speakers for a babble.

        Args:
            data: The dataset that is being rendered.

        Returns:
            The pipeline with those stages replaced.
        """
        given = {slot: stage.with_data(data) for slot, stage in self.items()}
        return self if all(given[slot] is self[slot] for slot in self) else Pipeline(**given)

    def draw(self, key: Key) -> dict[str, int]:
        """Draw the outcome of each policy (`Maybe` or `OneOf`) for one clip.

        Args:
            key: The clip's key.

        Returns:
            The index of each policy's outcome, by slot.
        """
        return {slot: policy.draw(key / POLICY / slot) for slot, policy in self._policies.items()}

    def as_drawn(self, outcomes: Mapping[str, int]) -> Pipeline:
        """Put an outcome in the place of each policy.

        Args:
            outcomes: The result of `draw`.

        Returns:
            A pipeline that has no policies.
        """
        return self._drawn[tuple(outcomes[slot] for slot in self._policies)] if self._policies else self

    def as_rendered(self, clip: Clip) -> Pipeline:
        """Find the stages that the policies chose for a clip.

        Args:
            clip: A clip that this pipeline made.

        Returns:
            A pipeline that has no policies.
        """
        return self.as_drawn(next((step.plan for step in reversed(clip.history) if step.name == POLICY), {}))

    def _with_outcomes(self, indices: Iterable[int]) -> Pipeline:
        policies = zip(self._policies.items(), indices, strict=True)
        drawn = self._stages | {slot: policy.outcomes[index].stage for (slot, policy), index in policies}
        stages: dict[str, Stage] = {}
        for slot, stage in drawn.items():
            # A mix goes when its scene was not drawn.
            earlier = [needed for needed in stage.needs if self._places[needed] < self._places[slot]] if stage else []
            if stage is not None and stages.keys() >= set(earlier):
                stages[slot] = stage
        for slot, stage in list(stages.items()):
            if lacking := [needed for needed in stage.needs if needed not in stages]:
                if slot in self._kinds[lacking[0]].needs:
                    raise ConfigError(f"{slot} always needs {lacking[0]}. To leave both out, put the policy on {slot}.")
                # It only follows the later stage, as a raised voice follows the noise.
                del stages[slot]
        return Pipeline(**stages)


def place_of(kind: type[Stage], others: Mapping[str, type[Stage]] = STAGES) -> tuple[float | str, ...]:
    """The key by which a stage is sorted. Of those that follow the same one, plug-ins run last, in order of name."""
    path: list[str] = []
    names: list[str] = []
    while after := declared_after(kind):
        if kind.slot in path:
            raise ConfigError(f"The stages {', '.join(path)} each run after another of them. One must come first.")
        if after not in others and after not in STAGES:
            raise ConfigError(f"{kind.slot} runs after {after}, which is no stage. {suggest(after, STAGES)}")
        path.insert(0, kind.slot)
        names.insert(0, kind.slot if is_plugin(kind) else f" {kind.slot}")
        kind = others.get(after) or STAGES[after]
    if kind.run_order is None:
        raise ConfigError(f'{kind.__name__} does not say where it runs. Add a line such as after = "mix" to its class.')
    return kind.run_order, *names


def _kind_in(slot: str, given: Stage) -> type[Stage]:
    """The class that declares a slot, given what is to fill it."""
    if not isinstance(given, Stage) or not all(hasattr(stage, "renderer") for stage in options_of(given)):
        raise ConfigError(f"{slot} must be a Stage with a renderer, such as Mix(snr_db=5), not {given!r}.")
    owners = [type(stage) for stage in options_of(given) if declared_slot(type(stage)) == slot]
    for stage in options_of(given):
        home = stage.renderer.partition("/")[0]
        own = own_slot(type(stage))
        if type(stage) not in owners and (own or (home != slot and home in STAGES and slot in STAGES)):
            raise ConfigError(f"{type(stage).__name__} cannot be the {slot} stage. Pass it as {own or home}=.")
        if own and is_plugin(type(stage)):
            check_declarations(type(stage))
            # Its own __post_init__ may not have called ours.
            check_settings(stage, slot)
    if not owners and slot not in STAGES:
        raise ConfigError(
            f"A pipeline has no stage called {slot}. {suggest(slot, STAGES)} "
            f'To give a stage of your own that name, add slot = "{slot}" to its class.'
        )
    if slot == POLICY or not re.fullmatch(r"[a-z][a-z0-9_]*", slot):
        raise ConfigError(f"{slot!r} cannot name a slot. Use lower-case letters, digits and _, and not {POLICY}.")
    has_place = owners and (declared_after(owners[0]) or owners[0].run_order is not None)
    return owners[0] if has_place or slot not in STAGES else STAGES[slot]
