"""Render clips under conditions into a folder."""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from rsasim.conditions.baselines import with_corpus_baselines
from rsasim.conditions.condition import Condition, Conditions, as_conditions
from rsasim.conditions.for_data import usual_limit, with_data
from rsasim.core.descriptions import assets_of
from rsasim.core.records import (
    ConditionRecord,
    RunConfig,
    RunRecord,
    ShardRecord,
    Skip,
)
from rsasim.corpus.execute.cluster import Cluster, check_sendable, started
from rsasim.corpus.execute.worker import Renderer, RenderJob
from rsasim.corpus.options import Options
from rsasim.corpus.shards import describe_shard, shard_of
from rsasim.corpus.store.fill import fill
from rsasim.corpus.store.folder import Corpus, output_path
from rsasim.corpus.store.record import describe_conditions, new_record, read_record
from rsasim.datasets.dataset import Dataset, has_audio, items_of, origin_of, sample, with_items
from rsasim.datasets.languages import in_languages, languages_of
from rsasim.datasets.listing import Choice, repeated
from rsasim.datasets.memory import as_dataset
from rsasim.datasets.versions import reader_version
from rsasim.dsp.backend import Backend
from rsasim.errors import ConfigError
from rsasim.io.paths import PathLike, normalize_filename, safe_name, short_digest
from rsasim.notices import forget_notices
from rsasim.stages.scene.own_noise import mention_own_noise


def generate(
    clips: Any,
    conditions: Conditions,
    *,
    out: PathLike,
    language: str | None = None,
    seed: int = 0,
    limit: int | None = None,
    workers: int | None = None,
    executor: str = "local",
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
    sample_rate: int | None = None,
    format: str = "flac",
    stems: bool = False,
    signal_metrics: Sequence[str] | None = None,
    backend: str = "auto",
    device: str = "cpu",
    on_error: str = "skip",
    overwrite: bool = False,
    progress: bool = True,
) -> Corpus:
    """Write a corpus: every clip under every condition, as audio files with a manifest that labels them.

    A condition is one way to perturb the speech, such as a classroom at an SNR of 5 dB. If the run is stopped, the
    same call finishes it. Clips that are already in the folder are not rendered again.

    Args:
        clips: The speech: a dataset from `load`, or anything else that `wrap` takes. Each clip needs its own id.
        conditions: What to do to the speech. Give one `Pipeline`, a dict of pipelines by name, or the result of `grid`.
        out: The folder to write to. It must be new, empty, or one that rsasim wrote.
        language: The code of the spoken language, such as ``"de"``. By default it is read from a column called
            ``language``, ``locale`` or ``lang``, or else inferred from the transcripts.
        seed: A whole number from 0. The seed and a clip's id decide all of that clip's random draws, so another seed
            gives other noises and rooms.
        limit: How many of the clips to use. They are chosen by a hash of their ids, so the sample is the same every
            time and spreads across speakers. By default all clips are used.
        workers: How many processes render the audio. The default is one for each core, or fewer for a small job.
            The audio is the same for any number.
        executor: Where the work runs. ``"local"`` is this machine. ``"dask"`` is a Dask cluster, whose workers must
            see ``out`` and the inputs at the same paths as this machine does.
        scheduler: The address of the Dask scheduler, such as ``"tcp://HOST:8786"``. Only ``"dask"`` takes one.
        shard: ``(index, count)`` splits the clips into ``count`` parts and makes only the part ``index``, counted
            from 0. `merge` joins the parts afterwards. By default the run is not split.
        sample_rate: The sample rate of the written audio in Hz, from 8000 to 192000. By default it is the clips' rate.
        format: The audio format. ``"flac"`` and ``"wav"`` have 16 bits, and ``"float"`` is 32-bit WAV.
        stems: Whether to also write the parts of each mixture: the speech and the noise as the microphone hears them,
            and the talker's impulse response. `verify` needs them to measure the SNR and the RT60 again.
        signal_metrics: Measures of audio quality to add to each clip's ``measured`` labels. List any of ``"si_sdr"``,
            ``"stoi"``, ``"level_change"`` and ``"dnsmos"``. By default none is computed.
        backend: The library that computes the convolutions: ``"numpy"``, ``"torch"`` or ``"auto"``. ``"auto"`` keeps
            the one that ``out`` was made with. For a new folder it takes torch if that is installed.
        device: The device on which torch computes, such as ``"cpu"`` or ``"cuda"``.
        on_error: What to do with a clip that cannot be read or rendered. ``"skip"`` lists it in ``skipped.jsonl``
            with the reason and goes on. ``"fail"`` stops with an `ItemError`.
        overwrite: Whether clips in ``out`` may be replaced or removed when the settings have changed. By default
            such a run is refused, and the error says what changed.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The `Corpus` that is now in ``out``.

    Raises:
        ConfigError: If a setting or an input is refused. This happens before anything is rendered.
        RsasimError: If every clip was skipped, or the run could not go on.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather"), mix=rs.Mix(snr_db=5))
        >>> corpus = rs.generate(rs.load(limit=2), {"storm": weather}, out="corpus", progress=False)
        >>> [(row["condition"], round(row["measured"]["snr_db"])) for row in corpus]
        [('storm', 5), ('storm', 5)]
    """
    options = Options(
        language=language,
        seed=seed,
        limit=limit,
        workers=workers,
        executor=executor,
        scheduler=scheduler,
        shard=shard,
        sample_rate=sample_rate,
        format=format,
        stems=stems,
        signal_metrics=signal_metrics,
        backend=backend,
        device=device,
        on_error=on_error,
        overwrite=overwrite,
        progress=progress,
    )
    return Generation(clips, with_corpus_baselines(as_conditions(conditions)), out, options).run()


class Generation:
    """A corpus that has been checked and can be made. Nothing is written before `run` or `fill`.

    Attributes:
        languages: None if no language was given, and neither a stage nor a model needs one.
    """

    def __init__(
        self,
        clips: Any,
        conditions: Sequence[Condition],
        out: object,
        options: Options,
        *,
        is_sweep: bool = False,
        has_models: bool = False,
    ) -> None:
        whole = as_dataset(clips, options.sample_rate)
        check_sendable(whole, options)
        is_read = any(condition.pipeline.reads_words for condition in conditions)
        self.languages = languages_of(whole, options.language) if is_read or has_models or options.language else None
        self.conditions = conditions = with_data(conditions, whole)
        self.dataset = limited = sample(whole, usual_limit(conditions) if options.limit is None else options.limit)
        self._shard: ShardRecord | None = None
        if options.shard is not None:
            self.dataset = shard_of(limited, *options.shard)
            self._shard = describe_shard(limited, *options.shard, options.signal_metrics or (), is_sweep)
        self.options = options
        self.folder = output_path(out)
        self.backend = backend_for(self.folder, options)
        if not limited:
            raise ConfigError("There are no clips to render.")
        if not any(condition.pipeline.speaks for condition in conditions) and not has_audio(whole):
            raise ConfigError(
                f"{whole.path or 'The dataset'} has text, and no audio was found for it. To speak it, add voice=piper "
                "or voice=kokoro. If it has audio, say where with columns.audio=NAME or audio_root=FOLDER."
            )
        # Clashes are looked for before the limit and the shard, so that an item's file name depends on neither.
        self._clashing = repeated(normalize_filename(safe_name(id)) for id in whole.ids)
        self.described = describe_conditions(conditions)
        check_apart(self.folder, self.dataset, self.described)
        mention_own_noise(whole, (condition.pipeline for condition in conditions))

    def run(self) -> Corpus:
        """Claim the folder and fill it."""
        with self.started() as cluster:
            return self.fill(cluster)

    def started(self) -> AbstractContextManager[Cluster | None]:
        """Claim the folder, and connect to the cluster if there is one."""
        forget_notices()
        if self.languages:
            self.languages.announce()
        return started(self.folder, self.options, self.dataset, self.record())

    def record(self) -> RunRecord:
        """What ``run.json`` will say."""
        options, rate = self.options, self.dataset.sample_rate
        config: RunConfig = {**describe_data(self.dataset), "seed": options.seed, "limit": options.limit}
        config |= {"sample_rate": rate, "format": options.format, "stems": options.stems}
        record = new_record(config, self.described, self.backend, options.command)
        if self.languages:
            record["language"] = self.languages.describe()
        if self._shard:
            record["shard"] = self._shard
        return record

    def of_items(self, places: Iterable[int]) -> Generation:
        """The same for some of the dataset's items. Other talkers and the like still come from all of them."""
        part = copy.copy(self)
        part.dataset = with_items(self.dataset, lambda items: Choice(items, sorted(places)))
        return part

    def jobs_for(self, wanted: Mapping[int, Sequence[str]]) -> list[RenderJob]:
        """A job for each of some items, which are given by their places, with the conditions to render for each."""
        jobs = _jobs(in_languages(self.of_items(wanted).dataset, self.languages), self._clashing)
        return [dataclasses.replace(job, conditions=wanted[at]) for at, job in zip(sorted(wanted), jobs, strict=True)]

    def fill(
        self, cluster: Cluster | None, only: Sequence[RenderJob] | None = None, skips: Sequence[Skip] = ()
    ) -> Corpus:
        """Fill a folder that the caller has `started`, or do only some jobs. ``skips`` are those of earlier jobs."""
        options, rate, record = self.options, self.dataset.sample_rate, self.record()
        conditions = {condition.name: condition for condition in self.conditions}
        metrics = options.signal_metrics or ()
        renderer = Renderer(
            self.folder, conditions, options.seed, rate, options.format, options.stems, self.backend, metrics
        )
        jobs = functools.partial(_jobs, in_languages(self.dataset, self.languages), self._clashing)
        return fill(renderer, record, jobs, set(self.dataset.ids), options, cluster, skips, only)


def backend_for(folder: Path, options: Options) -> Backend:
    """The backend asked for. ``auto`` stays with the one that made the folder, so that its bytes repeat."""
    record = read_record(folder) if options.backend == "auto" and options.device == "cpu" else None
    return Backend.choose((record and record["backend"]) or options.backend, options.device)


def describe_data(dataset: Dataset) -> RunConfig:
    """Where the speech came from and how it was read, for ``run.json``."""
    origin = origin_of(dataset)
    reading = origin.reading.describe() if origin else {"version": reader_version()}
    return {
        "data": str(dataset.path) if dataset.path else None,
        "address": origin.address if origin else None,
        "layout": origin.layout if origin else None,
        "reading": reading,
        "inferred_encodings": origin.inferred_encodings if origin else None,
    }


def check_apart(folder: Path, dataset: Dataset, described: Sequence[ConditionRecord]) -> None:
    """Refuse inputs that lie in the output folder, where this run could replace them."""
    origin = origin_of(dataset)
    speech = origin.inputs if origin else frozenset()
    assets = {asset["path"] for asset in assets_of(described)}
    real = folder.resolve()
    for path in sorted(speech | assets):
        if Path(path).resolve().is_relative_to(real):
            raise ConfigError(f"The input {path} lies inside out={folder}. Choose another out.")


def _jobs(dataset: Dataset, clashing: set[str]) -> Iterator[RenderJob]:
    for item in items_of(dataset):
        name = safe_name(item.id)
        yield RenderJob(item, f"{name}~{short_digest(item.id)}" if normalize_filename(name) in clashing else name)
