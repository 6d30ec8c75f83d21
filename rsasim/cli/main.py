"""Arguments, help and exit statuses. Nothing heavy is imported until a command runs."""

from __future__ import annotations

import argparse
import atexit
import gc
import importlib
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

import rsasim
from rsasim.cli.streams import guarded_streams
from rsasim.errors import ConfigError, RsasimError, suggest

COMMANDS = {
    "demo": ("experiments", "Test whisper-tiny on the bundled speech in noisy places, and write a report."),
    "preview": ("experiments", "Perturb one clip, so that you can hear it and see a picture of its scene."),
    "generate": ("experiments", "Write perturbed copies of a dataset, with measured labels."),
    "sweep": ("experiments", "Run models on perturbed speech, score them, and write a report."),
    "threshold": ("experiments", "Find the noise level, or the value of another setting, at which a model breaks."),
    "search": ("searching", "Find the plausible conditions in which a model does worst, or trails another most."),
    "match": ("matching", "Fit a recipe that makes clean speech sound like your own field recordings."),
    "score": ("scoring", "Score outputs that were made elsewhere, or score an earlier run again."),
    "gate": ("scoring", "Fail, with exit status 1, if a run is worse than an earlier run or a limit."),
    "report": ("folders", "Print a run's findings, and write its report.html again."),
    "verify": ("folders", "Check that a corpus's audio files agree with their labels."),
    "replay": ("folders", "Make a corpus again from its manifest and its sources."),
    "merge": ("folders", "Join the shards of a run that was split over several jobs."),
    "export": ("folders", "Copy a corpus into the format of Hugging Face, Lhotse, Kaldi, NeMo, WebDataset or Praat."),
    "prompts": ("prompts", "Write sentences with phone numbers, amounts, dates and codes, for task=entities."),
    "list": ("listing", "Show the scenes, effects, models, tasks and recipes that you can choose from."),
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_PURPOSE = "rsasim adds noise, rooms and other perturbations to speech, and measures how well models cope."
_EXAMPLES = """\
examples:
  rsasim demo
  rsasim preview scene=classroom scene.k=3
  rsasim generate data=LibriSpeech/test-clean scene=classroom scene.k=3 mix.snr_db=5 out=corpus
  rsasim sweep data=dev.jsonl scene=classroom,weather scene.k=1,2,4 model=whisper-tiny out=run
  rsasim threshold data=dev.jsonl scene=weather model=whisper-tiny out=search
  rsasim search data=dev.jsonl scene=cafe,street,kitchen 'space.distance_m=[0.3,2]' model=whisper-tiny out=worst
  rsasim match field=recordings data=dev.jsonl out=matched
  rsasim verify corpus
  rsasim export corpus to=parquet out=upload
"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message[0].upper()}{message[1:]}. See: {self.prog} --help")

    def format_help(self) -> str:
        # The settings are only now read from the stages, which are slow to import.
        from rsasim.cli.help import settings_help

        return f"{super().format_help()}\n{settings_help(self.prog.split()[1])}"


class _AboveTheBar(logging.Handler):
    """Prints each notice once for the whole command, though each of its runs gives its own."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        if (message := record.getMessage()) not in self._printed:
            self._printed.add(message)
            tqdm.write(message, file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return 0 on success, 2 for a refused setting or input, and 1 for any other failure."""
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None:
        # Looking for garbage among the modules as they load, and again at the exit, takes a sixth of a short command.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    log, handler = logging.getLogger("rsasim"), _AboveTheBar()
    log.addHandler(handler)
    with guarded_streams():
        try:
            try:
                return _dispatch(words)
            finally:
                sys.stdout.flush()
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
        commands = "".join(f"  {name:11}{summary}\n" for name, (_, summary) in COMMANDS.items())
        print(f"usage: rsasim COMMAND [key=value ...]\n\n{_PURPOSE}\n\ncommands:\n{commands}\n{_EXAMPLES}")
        print("To see a command's settings, run: rsasim COMMAND --help")
        return 0
    if words[0] == "--version":
        print(f"rsasim {rsasim.__version__}")
        return 0
    command = words[0]
    if command not in COMMANDS:
        raise ConfigError(f"{command} is not a command. {suggest(command, COMMANDS)}")
    plugins = [word for word in words if word.lstrip("+").startswith("plugins=")]
    if plugins:
        importlib.import_module("rsasim.config.plugins").load_plugins(plugins)
    rest = [word for word in words[1:] if word not in plugins]
    arguments = parser_of(command).parse_intermixed_args(rest, argparse.Namespace(plugins=plugins))
    status: int = getattr(importlib.import_module(f"rsasim.cli.{COMMANDS[command][0]}"), f"run_{command}")(arguments)
    return status


def parser_of(command: str) -> argparse.ArgumentParser:
    """The arguments of one command, with its help."""
    module, summary = COMMANDS[command]
    parser = _Parser(f"rsasim {command}", description=summary, formatter_class=argparse.RawDescriptionHelpFormatter)
    takes_folder = module == "folders" or command == "gate"
    if takes_folder:
        shards = "each shard's out folder, or the folder that holds them"
        parser.add_argument("folder", help=shards if command == "merge" else "the out folder of an earlier run")
    if command == "list":
        parser.add_argument("group", nargs="?", help="the group to explain, such as scene, channel, model or recipe")
        parser.add_argument("name", nargs="?", help="the model or task to explain, such as whisper-tiny")
    if command not in ("list", "report", "verify"):
        parser.add_argument("overrides", nargs="*", metavar="key=value", help="any of the settings below")
    if module == "experiments":
        parser.add_argument("--cfg", "-c", choices=("job", "hydra", "all"), help="print the config without running")
        parser.add_argument("--resolve", action="store_true", help="with --cfg, also fill in Hydra's interpolations")
    if module == "experiments" and command != "preview":
        parser.add_argument("--multirun", "-m", action="store_true", help="make a job of each condition or shard")
    if not takes_folder and command not in ("prompts", "match"):
        parser.add_argument(
            "--config-dir", "-cd", metavar="FOLDER", help="a folder of your own YAML presets and recipes"
        )
    return parser
