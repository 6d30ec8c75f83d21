"""Measure a corpus's files again, and compare them with its manifest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rsasim.core.descriptions import kind_of
from rsasim.core.policies import POLICY
from rsasim.core.records import Row
from rsasim.core.stage import STAGES, StoredClip
from rsasim.corpus.store.folder import Corpus, files_of, finished_record, inside
from rsasim.corpus.store.lines import readable_rows
from rsasim.corpus.store.listings import MANIFEST, SKIPPED, find_damage
from rsasim.corpus.store.record import counts_of
from rsasim.dsp.audio import peak
from rsasim.errors import ItemError
from rsasim.io.decoding import read_audio
from rsasim.io.files import file_digest
from rsasim.io.paths import PathLike, existing_path
from rsasim.notices import forget_notices, notice, pluralize, progress_bar
from rsasim.stages.scene.verification import verify_labels


@dataclass
class Verification:
    """What `verify` found.

    Attributes:
        clips: How many rows were checked.
        with_stems: How many of them had stems, without which levels and rooms cannot be measured again.
        summed: How many of those end with their mix, so that their stems were also checked to add up to them.
        problems: One line for each disagreement. The corpus is sound if there are none.
        worst_snr_error_db: The largest gap between the stems' SNR and the one asked for; None if none was measured.
        worst_rt60_error: The same for simulated rooms' reverberation times, as a fraction.
        worst_errors: The largest of every error that the stages measured, by name.
        unchecked: The renderers of stages that are not loaded, so that their own checks were not made.
        skipped: How many clips were skipped when the corpus was made, so that there is nothing of them to check.
    """

    clips: int = 0
    with_stems: int = 0
    problems: list[str] = field(default_factory=list)
    worst_snr_error_db: float | None = None
    worst_rt60_error: float | None = None
    summed: int = 0
    worst_errors: dict[str, float] = field(default_factory=dict)
    unchecked: list[str] = field(default_factory=list)
    skipped: int = 0


def verify(corpus: Corpus | PathLike, *, progress: bool = True) -> Verification:
    """Check that a corpus's files agree with its manifest, for example after you have copied the corpus.

    It checks that no row is missing from the listings, and it checks each file's SHA-256, length and peak. Each stage
    then checks its own labels. If the corpus has stems, their sum, the SNR and the RT60 are measured again.

    Args:
        corpus: A `Corpus`, or the path of its folder.
        progress: Whether to show a progress bar on stderr.

    Returns:
        The findings. ``problems`` has a line of text for each disagreement, and is empty if the corpus is sound.
        A corpus in which every clip was skipped is not sound. ``clips`` counts the clips that were checked, and
        ``skipped`` those that were never made. ``worst_snr_error_db`` and ``worst_rt60_error`` (a fraction) are the
        largest gaps between a measured value and the requested one. Without stems they are None.

    Raises:
        ConfigError: If the folder does not hold a finished corpus.

    Example:
        >>> import rsasim as rs
        >>> weather = rs.Pipeline(scene=rs.Scene.preset("weather"), mix=rs.Mix(snr_db=5))
        >>> corpus = rs.generate(rs.load(limit=2), weather, out="corpus", stems=True, progress=False)
        >>> found = rs.verify(corpus, progress=False)
        >>> found.clips, found.problems, found.worst_snr_error_db < 0.01
        (2, [], True)
    """
    forget_notices()
    folder = corpus.path if isinstance(corpus, Corpus) else existing_path("corpus", corpus)
    record = finished_record(folder)
    rows = counts_of(record)["rows"]
    damage = find_damage(folder)
    found = Verification(problems=[f"{name}: {cause}" for name, cause in damage.items()])
    found.skipped = counts_of(record)["skipped"]
    # A shard may be empty or hold only bad items, though the whole run is sound.
    if not rows and "shard" not in record:
        found.problems.append(f"Nothing was checked, because every clip was skipped. See {folder / SKIPPED}")
    seen = set()
    params = {condition["name"]: condition["params"] for condition in record["conditions"]}
    with progress_bar("Verifying", rows, show=progress) as bar:
        for row in readable_rows(folder / MANIFEST):
            found.clips += 1
            label = str(row.get("id", f"row {found.clips}"))
            problems = ["it is listed twice"] if label in seen else []
            seen.add(label)
            try:
                if row["params"] != params.get(row["condition"]):
                    problems.append("its params are not those of its condition in run.json")
                problems.extend(_check(folder, row, found))
            except ItemError as error:
                problems.append(str(error))
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                problems.append(f"the row is damaged ({error!r})")
            found.problems += [f"{label}: {problem}" for problem in problems]
            bar.update()
    if found.clips != rows and MANIFEST not in damage:
        found.problems.append(f"{MANIFEST}: {pluralize(rows - found.clips, 'row')} cannot be read")
    for renderer in found.unchecked:
        notice(f"The stage {renderer} is not loaded, so its own checks were not made. Add plugins=[package.module].")
    return found


def _check(folder: Path, row: Row, found: Verification) -> Iterator[str]:
    for relative, digest in files_of(row).items():
        path = inside(folder, relative)
        if not path.is_file():
            raise ItemError(f"{relative} is missing")
        if file_digest(path) != digest:
            yield f"{relative} does not have the SHA-256 in the manifest"
    audio, rate = read_audio(folder / row["audio_filepath"])
    if rate != row["sample_rate"] or abs(len(audio) - row["duration"] * rate) > 0.5:
        yield f"the file is {len(audio) / rate:g} s at {rate} Hz, not {row['duration']:g} s at {row['sample_rate']} Hz"
    if any(not 0 <= word["start"] <= word["end"] <= row["duration"] for word in row["words"] or ()):
        yield "a word lies outside the audio"
    if peak(audio) > 1:
        yield f"it clips, with a peak of {peak(audio):.4f}"

    paths = row["stems"] or {}
    stems = {name: read_audio(folder / path)[0] for name, path in paths.items() if path and "speech" in paths}
    found.with_stems += bool(stems)
    yield from verify_labels(row, stems)
    errors: dict[str, float] = {}
    for step in (step for step in row["steps"] if step["name"] != POLICY):
        # A stage that stands in for a built-in one is held to that one's checks.
        if kind := kind_of(step["renderer"]) or STAGES.get(step["name"]):
            lacking = (
                set(kind.needs) - {other["name"] for other in row["steps"]} if kind.renderer == step["renderer"] else ()
            )
            yield from (f"its {step['name']} step has no {slot} step with it" for slot in lacking)
            yield from kind.verify_clip(StoredClip(row, step["plan"], audio, stems, step is row["steps"][-1], errors))
        elif step["renderer"] not in found.unchecked:
            found.unchecked.append(step["renderer"])
    found.summed += "stem_sum" in errors
    found.worst_errors |= {name: max(error, found.worst_errors.get(name, 0.0)) for name, error in errors.items()}
    found.worst_snr_error_db, found.worst_rt60_error = map(found.worst_errors.get, ("snr_db", "rt60"))
