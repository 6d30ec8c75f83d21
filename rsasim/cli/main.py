"""Arguments, help and exit statuses. Nothing heavy is imported until a command runs."""

from __future__ import annotations

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

import rsasim
from rsasim.errors import ConfigError, RsasimError, suggest

_COMMANDS = {
    "demo": ("experiments", "bundled speech, three scenes, whisper-tiny and a report"),
    "generate": ("experiments", "write a corpus: every item under every condition"),
    "sweep": ("experiments", "generate, run models, and score each condition against its baseline"),
    "report": ("folders", "print a sweep's table and write its report.html again"),
    "verify": ("folders", "measure a corpus's files again, against its manifest"),
    "replay": ("folders", "render a corpus again from the plans in its manifest"),
    "export": ("folders", "copy a corpus for Hugging Face, Lhotse, Kaldi, NeMo, WebDataset or Praat"),
    "list": ("listing", "show the scenes, spaces, noise classes, speech stages, models and recipes"),
}
_EXAMPLES = """\
examples:
  rsasim generate data=LibriSpeech/test-clean scene=classroom scene.k=3 mix.snr_db=5 out=corpus
  rsasim sweep data=dev.jsonl scene=classroom,weather scene.k=1,2,4 model=whisper-tiny out=run
  rsasim verify corpus
  rsasim export corpus to=parquet out=upload
"""
_SETTINGS = """\
settings, as Hydra overrides (defaults in brackets):
  data=PATH             a dataset, whose layout is detected [the bundled speech]
  split=NAME [all]      audio_root=FOLDER  alignments=PATH  downmix=mean|CHANNEL  allow_pipes=false|true
  columns.ROLE=NAME     the column for audio, id, text, offset, end, duration, words or channel [by common names]
  out=FOLDER            where to write; the same command again resumes
  recipe=NAME|FILE      a YAML file of settings and axes
  scene=NAME            classroom, weather, pastoral, outdoors, custom or none [none]
  scene.k=N             noise sources, 0 to 64 [2]
  scene.classes=[A,B]   the kinds of noise, or any [the scene's]
  scene.tail_s=S        time added after the speech [0]
  noise=FOLDER          your own recordings [built-in synthesizers]
  space=NAME            room, field, measured or none [the scene's]
  space.size_m=[L,W,H]  space.rt60_s=S  space.distance_m=M  space.path=FOLDER
  mix.snr_db=DB [5]     mix.mode=total|per_source  mix.reference=active|rms
  voice=piper|kokoro    speak the transcript; voice.name=NAME
  accent=NAME|FILE      a simulated pronunciation; accent.strength=0..1 [0.5]
  prosody=NAME          or prosody.tempo=  prosody.speed=  prosody.pitch_semitones=  prosody.volume_db=
  disfluency=NAME       light, heavy or one kind; disfluency.rate=PER_WORD  disfluency.kinds=[A,B]
  silence=NAME          number, proper, first, last, random or words; silence.words=[A,B]
  silence.fill=zeros|attenuate|noise|beep|none  silence.window_s=S  silence.pad_s=S  silence.guard_s=S
  cue=after|before      splice on donor speech; cue.path=DATASET  cue.control_path=DATASET  cue.duration_s=S [8]
  enhance=NAME          rnnoise, deepfilternet, noisereduce, wavelet or python; enhance.strength=0..1 [1]
  seed=N [0]            limit=N [all]  workers=N [one per core]
  sample_rate=HZ [16000]  format=flac|wav|float  stems=false|true
  backend=auto|numpy|torch  device=cpu  on_error=skip|fail  overwrite=false|true
{models}
A comma or range() makes an axis, with one condition for each value: scene.k=1,2,4
A list of two numbers is a range, drawn for each item: mix.snr_db=[0,20]
"""
_MODELS = """\
  model=NAME            whisper-tiny, whisper-base, whisper-small, whisper or python [whisper-tiny]
  model.path=NAME|FOLDER  model.language=en  model.batch_size=8  model.function=module:name
  task.normalizer=english|basic
"""
_REPLAY = """\
settings:
  out=FOLDER            where to write the copy
  data=  audio_root=  alignments=  noise=  space.path=  cue.path=  cue.control_path=    where the sources are now
  format=  stems=  workers=  backend=  device=  overwrite=  allow_pipes=    as for generate
"""
_EXPORT = """\
settings:
  to=FORMAT             parquet, audiofolder, webdataset, lhotse, kaldi, nemo, textgrid or ctm
  out=FOLDER            where to write it, with a dataset card
  conditions=A,B        the ones to export [all]
  credit=TEXT           whose the sources are, for the card
  overwrite=false|true  replace an earlier export in out
"""
_EPILOGS = {"replay": _REPLAY, "export": _EXPORT}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        tqdm.write(record.getMessage(), file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 on success, 2 for a refused setting or input, and 1 for any other failure."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name in another script must not crash a terminal that cannot show it.
        sys.stdout.reconfigure(errors="backslashreplace")
    log, handler = logging.getLogger("rsasim"), _AboveTheBar()
    log.addHandler(handler)
    try:
        return _dispatch(words)
    except RsasimError as error:
        print(f"rsasim: {error}", file=sys.stderr)
        return 2 if isinstance(error, ConfigError) else 1
    except KeyboardInterrupt:
        print("rsasim: Interrupted. The same command again resumes.", file=sys.stderr)
        return 1
    finally:
        log.removeHandler(handler)


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        commands = "".join(f"  {name:10}{summary}\n" for name, (_, summary) in _COMMANDS.items())
        print(f"usage: rsasim COMMAND [key=value ...]\n\ncommands:\n{commands}\n{_EXAMPLES}")
        print("For a command's settings: rsasim COMMAND --help")
        return 0
    if words[0] == "--version":
        print(f"rsasim {rsasim.__version__}")
        return 0
    command = words[0]
    if command not in _COMMANDS:
        raise ConfigError(f"{command} is not a command. {suggest(command, _COMMANDS)}")
    arguments = _parser(command).parse_intermixed_args(words[1:])
    status: int = getattr(importlib.import_module(f"rsasim.cli.{_COMMANDS[command][0]}"), f"run_{command}")(arguments)
    return status


def _parser(command: str) -> argparse.ArgumentParser:
    module, summary = _COMMANDS[command]
    parser = _Parser(f"rsasim {command}", description=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
    if module == "folders":
        parser.add_argument("folder", help="the out folder of an earlier run")
    if command == "list":
        parser.add_argument("group", nargs="?", help="only one group, such as scene, classes, accent or recipe")
    if module == "experiments" or command in _EPILOGS:
        parser.add_argument("overrides", nargs="*", metavar="key=value", help="see below")
        parser.epilog = _EPILOGS.get(command) or _SETTINGS.format(models=_MODELS * (command != "generate"))
    if module == "experiments":
        parser.add_argument("--cfg", "-c", choices=("job", "hydra", "all"), help="show the config, and do not run")
        parser.add_argument("--resolve", action="store_true", help="with --cfg: fill in Hydra's interpolations too")
        parser.add_argument("--multirun", "-m", action="store_true", help="one job for each condition, by a launcher")
    if module != "folders":
        parser.add_argument("--config-dir", "-cd", metavar="FOLDER", help="your own scenes, spaces, models and recipes")
    return parser
