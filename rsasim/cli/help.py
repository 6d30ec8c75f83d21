"""The text of ``--help``."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from rsasim.cli.listing import plain_text, with_default
from rsasim.config.evaluation import choices, keys_of
from rsasim.core.config_groups import config_groups
from rsasim.core.descriptions import asset_roles
from rsasim.core.presets import ConfigSource
from rsasim.exports.base import EXPORTS

NOT_IN_A_SEARCH = ("precision", "dry_run", "weights", "speak_text", "series")
"""The keys of a sweep that a search refuses."""

_WIDTH = 116
_PLUGINS = "Every command also takes plugins=[module,module:Name], which loads your own stages, models and tasks.\n"
_SETTINGS = """\
Write each setting as key=value. Its default is in brackets at the end of its line.

the speech:
  data=PATH             a dataset's folder or listing, or hf://datasets/OWNER/NAME [12 bundled sentences]
  limit=N               use only N items, sampled in the same way every time [all]
  split=NAME            read only this part of the dataset, such as test [all]
  language=CODE         the spoken language, such as de [taken from a column, or else from the transcripts]
  columns.ROLE=NAME     the column of the audio, id, text, offset, end, duration, words, channel, language or speaker
  audio_root=FOLDER     where the audio paths in a listing start [searched for]
  alignments=PATH       word times, as a TextGrid or CTM file or a folder of them
  downmix=mean|N        average the channels, or take channel N, counted from 0 [mean]
  encoding=NAME         the encoding of text files that are not Unicode, such as cp1251 [inferred]
  allow_pipes=true      run the shell commands in a Kaldi or Lhotse listing that you trust [false]

the run:
{out}
  recipe=NAME|FILE      take the settings from a YAML file. recipe.NAME=PATH gives the recipe an input
  series=A,B            run only these series of the recipe [all]
  seed=N                the seed of all random draws [0]
  dry_run=true          only print how many clips, hours, megabytes and model calls the run would take [false]
  on_error=skip|fail    whether a bad item is listed in skipped.jsonl or stops the run [skip]
  overwrite=true        replace or remove the clips in out if the settings have changed [false]
  format=NAME           flac or wav with 16 bits, or float for 32-bit WAV [flac]
  stems=true            also write the speech, the noise and the impulse response as separate files [false]
  sample_rate=HZ        the sample rate of the written audio [16000]
  signal_metrics=[A,B]  any of si_sdr, stoi, level_change and dnsmos [none in generate, the first three in sweep]
{others}
The stages below change the audio, in this order. Each shows its choices, and then its keys with their defaults.
To learn what they mean, run for example: rsasim list scene
{stages}
{evaluation}
To compare values, separate them with commas. Each value is one condition: scene.k=1,2,4
To draw a value for each item, give a range in brackets: mix.snr_db=[0,20]
To apply a stage to only some items, give a probability: channel=opus channel.p=0.3
To draw one of several choices for each item, list them: channel.one_of=[opus,mp3] channel.weights=[2,1]
"""
_OUT = "  out=FOLDER            where to write. If the run stops, the same command finishes it"
_COMPUTING = """\
  workers=N             how many processes render the audio [one for each core]
  backend=NAME          numpy, torch, or auto for the one that made the folder, or else torch if it is installed [auto]
  device=NAME           where torch computes, such as cuda [cpu]
"""
_DASK = """\
  executor=local|dask   run on this machine, or on a Dask cluster that sees out and the inputs [local]
  scheduler=ADDRESS     the address of the Dask scheduler, such as tcp://HOST:8786
"""
_SHARDS = """\
  shard.count=N         split the items into N parts, which rsasim merge joins afterwards
  shard.index=I         the part to make, counted from 0
"""
_MERGE = """\
settings:
  out=FOLDER            a new folder. If it is on the shards' file system, the audio takes no more disk space

examples:
  rsasim generate scene=weather shard.count=4 'shard.index=range(4)' out=shards --multirun
  rsasim merge shards out=corpus
  rsasim merge part-a part-b out=run
"""
_PREVIEW = """\
  id=ID                 the id of the item to render [the first]
  out=FOLDER            where to write. An earlier preview there is replaced [runs/preview]"""
_SLICES = """\
  slices=[A,B]          also score each group of clips that these columns define, such as [gender]
  weights=[NAME:2]      how much each condition counts in the overall score. A * in NAME matches any text [1]
"""
_STOPPING = """\
  precision=X           take clips in rounds, and stop each condition at this margin. 0.02 is 2 points either way
  budget=N              make at most N model calls, and spend them where the intervals are widest
"""
_THRESHOLD = """\
  threshold.key=KEY     the setting to search along [mix.snr_db]
  threshold.range=[A,B] the lowest and the highest value to try [-15 to 25 for the SNR]
  threshold.step=SIZE   the distance between the values that may be tried [1 for the SNR]
  threshold.target=X    the score at which a model counts as broken. 0.5 is an error rate of 50% [0.5]
  threshold.metric=NAME the metric to follow [the task's main metric, or capped_wer in place of wer]
"""
_SEARCH = """\
  budget=N              the most model calls. About half of them test the finds on other clips [600]
  search.rival=NAME     one of two models. The search then looks for where the other one trails it most
  search.metric=NAME    the metric to follow [the task's main metric]

In a search, values with commas are the choices to search among, and a range in brackets is searched along.
The noise is held at mix.snr_db, or at the intelligibility mix.stoi.
"""
_SCORE = """\
settings:
  predictions=PATH      the outputs: a JSONL, JSON, CSV or TSV file, a folder with one for each model, or an earlier run
  out=FOLDER            a new folder, or the corpus that the outputs belong to [the earlier run]
  data=PATH             the corpus or dataset with the reference transcripts, if the rows do not have them
  columns.ROLE=NAME     the column that holds the output, text, id, model, condition or language
  language=CODE         the spoken language, such as de [taken from a column, or else from the references]
  encoding=NAME         the encoding of files that are not Unicode, such as cp1251 [inferred]
"""
_GATE = """\
settings:
  baseline=FOLDER       an earlier run to compare with, on the same clips
  tolerance=FRACTION    how much worse than the baseline is allowed; 0.01 is one point of WER [0]
  max=FRACTION          the highest value allowed; 0.2 is a WER of 20%. min= is its opposite
  mode=NAME             significant fails on a regression that is too large to be chance. measured also fails on
                        the measured value. proven fails unless a regression is ruled out [significant]
  metric=NAME           the metric to check [each task's main one]
  conditions=A,B        the conditions to check; overall is their pool [all]
  models=A,B            the models to check [all]
  slices=A,B            columns, such as gender, for each of whose values the checks are made too
"""
_REPLAY = """\
settings:
  out=FOLDER            where to write the copy
  format=NAME           flac or wav with 16 bits, or float for 32-bit WAV [the original's]
  stems=true|false      whether to also write the speech, the noise and the impulse response [as in the original]
  overwrite=true        replace or remove clips that are already in out [false]
  allow_pipes=true      run the shell commands in a Kaldi or Lhotse listing that you trust [false]
{computing}
If a source has moved, give its new place with the key that first named it:
  data=  audio_root=  alignments=  {assets}
"""
_EXPORT = """\
settings:
  to=FORMAT             {formats}
  out=FOLDER            where to write the export and its dataset card
  conditions=A,B        the conditions to export [all]
  credit=TEXT           who made the source recordings, for the dataset card
  overwrite=true        replace an earlier export in out [false]
"""
_PROMPTS = """\
settings:
  out=FOLDER            where to write prompts.csv
  count=N               how many sentences to write [200]
  kinds=A,B             any of phone, amount, date and code [all four]
  seed=N                another seed gives other sentences [0]
  overwrite=false|true  replace a prompts.csv that holds other sentences
"""
_MATCH = """\
settings:
  field=PATH            your recordings from the real place, in any layout. They need no transcripts
  data=PATH             the clean speech that should sound like them [12 bundled sentences]
  out=FOLDER            where to write recipe.yaml, its noise, estimates.json and report.html
  places=N              how many different places the recordings come from [found from their sound]
  model=NAME|none       the recogniser that checks the fit, if some recordings have transcripts [whisper-tiny]
  examples=N            how many recordings of each place the report plays. With 0, out holds none of their words [4]
  language=CODE         the spoken language, for that check [taken from a column, or else from the transcripts]
  seed=N                the seed of all random draws [0]
  overwrite=true        replace an earlier match in out, with any edits that you made to it [false]

The keys split, columns.ROLE, audio_root, downmix, encoding and allow_pipes say how to read data, as in rsasim generate.
To say how to read the recordings, put field. before them, as in field.downmix=0.
"""
_OF_EXPERIMENTS = {
    "preview": (_PREVIEW, ""),
    "generate": (_OUT, _DASK + _SHARDS),
    **dict.fromkeys(("sweep", "demo"), (_OUT, _DASK + _SHARDS + _STOPPING + _SLICES)),
    "threshold": (_OUT, _DASK + _SLICES + _THRESHOLD),
    "search": (_OUT, _SEARCH),
}


def settings_help(command: str) -> str:
    """What ``--help`` says of a command's settings, with those of the plug-ins that are loaded."""
    if command in _OF_EXPERIMENTS:
        out, others = _OF_EXPERIMENTS[command]
        evaluation = _evaluation("model") + _evaluation("task") if command not in ("preview", "generate") else ""
        text = _SETTINGS.format(out=out, others=_COMPUTING + others, stages="\n".join(_stages()), evaluation=evaluation)
        refused = tuple(f"  {key}=" for key in NOT_IN_A_SEARCH if command == "search")
        text = "".join(line for line in text.splitlines(keepends=True) if not line.startswith(refused))
    elif command == "score":
        text = _SCORE + _SLICES + _evaluation("task")
    elif command == "replay":
        text = _REPLAY.format(computing=_COMPUTING + _DASK, assets="  ".join(f"{key}=" for key in asset_roles()))
    elif command == "export":
        text = _EXPORT.format(formats=", ".join(EXPORTS))
    else:
        text = {"gate": _GATE, "merge": _MERGE, "prompts": _PROMPTS, "match": _MATCH}.get(command, "")
    return f"{text}\n{_PLUGINS}".lstrip()


def _stages() -> Iterator[str]:
    source = ConfigSource()
    for name, group in config_groups().items():
        yield _wrapped(name + ("=" + ", ".join(group.choices(source)) if group.chooser() else ""), 2)
        yield _wrapped(plain_text(group.summary()), 6)
        if keys := [with_default(key, declared) for key, declared in group.settings().items()]:
            yield _wrapped("  ".join(keys), 6)


def _evaluation(group: str) -> str:
    source = ConfigSource()
    names = choices(group, source)
    keys = {f"{key}=": None for name in names for key in keys_of(group, name, source)}
    heading = f"These are the {group}s and their keys. To learn about one, run: rsasim list {group} NAME"
    return f"\n{heading}\n{_wrapped(f'{group}=' + ', '.join(names), 2)}\n{_wrapped('  '.join(keys), 6)}\n"


def _wrapped(text: str, indent: int) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent=" " * indent, subsequent_indent=" " * 6, break_on_hyphens=False)
