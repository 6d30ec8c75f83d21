"""Shell pipes in Kaldi and Lhotse listings. The common ones only convert a file, so they are read and not run."""

from __future__ import annotations

import dataclasses
import re
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from rsasim.datasets.sources import AudioFile, Command, Part, Source
from rsasim.errors import ItemError

_STANDARD = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")
_FLAC_FLAGS = re.compile(r"-[cdsf]+|--(stdout|decode|silent|totally-silent|force)")
_SOX_QUIET = re.compile(r"-[qDRL]|-V\d?|--no-dither|--single-threaded")


class _NotPlain(Exception):
    """A pipe does something other than convert a file. The message says what."""


@dataclasses.dataclass
class _Conversion:
    path: str = ""
    channel: int | None = None
    is_mono: bool = False
    rate: int | None = None
    start_s: float = 0.0
    length_s: float | None = None

    def take(self, path: str) -> None:
        if (path in _STANDARD) != bool(self.path):
            raise _NotPlain("it does not read exactly one file")
        self.path = self.path or path

    def pick(self, channel: int) -> None:
        if channel < 0 or (self.is_mono and channel):
            raise _NotPlain("it asks for a channel that is not there")
        self.channel, self.is_mono = self.channel if self.is_mono else channel, True

    def convert(self, rate: str) -> None:
        hertz = round(float(rate.removesuffix("k")) * (1000 if rate.endswith("k") else 1))
        if not 1000 <= hertz <= 768_000:
            raise _NotPlain(f"{rate} is not a sample rate")
        self.rate = min(self.rate or hertz, hertz)


def read_pipe(line: str, *, allow: bool) -> tuple[Source, Part]:
    """What a command that writes audio stands for. It will be run only if it is not plain and ``allow`` is set."""
    try:
        conversion = _Conversion()
        for program, *arguments in _commands(line):
            name = PurePosixPath(program).name
            if name not in _PROGRAMS:
                raise _NotPlain(f"it calls {name}")
            _PROGRAMS[name](conversion, iter(arguments))
        if not conversion.path:
            raise _NotPlain("it reads no file")
    except (_NotPlain, ValueError, OverflowError, StopIteration) as error:
        if allow:
            return Command(line.strip(), str(Path.cwd())), Part()
        cause = error if isinstance(error, _NotPlain) else "its arguments are not understood"
        raise ItemError(
            f"`{' '.join(line.split())}` is a shell pipe that cannot be read as a plain conversion, as {cause}; "
            "write its output to a file, or set allow_pipes=true to run it if you trust it"
        ) from None
    channels = None if conversion.channel is None else (conversion.channel,)
    return AudioFile(conversion.path, conversion.rate), Part(conversion.start_s, conversion.length_s, channels)


def _commands(line: str) -> list[list[str]]:
    unquoted = re.sub(r"'[^']*'|\\.|\"[^\"$`]*\"", "x", line.replace("2>/dev/null", ""))
    if special := re.search(r"[$`;&<>*?(){}]|\|\|", unquoted):
        raise _NotPlain(f"only a shell knows what {special[0]} means there")
    lexer = shlex.shlex(line.replace("2>/dev/null", ""), posix=True, punctuation_chars="|")
    lexer.whitespace_split, lexer.commenters = True, ""
    commands: list[list[str]] = [[]]
    for word in lexer:
        if word == "|":
            commands.append([])
        else:
            commands[-1].append(word)
    return commands


def _cat(conversion: _Conversion, arguments: Iterator[str]) -> None:
    for path in list(arguments) or ["-"]:
        conversion.take(path)


def _flac(conversion: _Conversion, arguments: Iterator[str]) -> None:
    for word in arguments:
        if word == "-" or not word.startswith("-"):
            conversion.take(word)
        elif not _FLAC_FLAGS.fullmatch(word):
            raise _NotPlain(f"it passes {word} to flac")


def _sph2pipe(conversion: _Conversion, arguments: Iterator[str]) -> None:
    for word in arguments:
        if word == "-f":
            next(arguments)
        elif word == "-c":
            conversion.pick(int(next(arguments)) - 1)
        elif word == "-t":
            start, end = next(arguments).split(":")
            conversion.start_s = float(start or 0)
            conversion.length_s = float(end) - conversion.start_s if end else None
        elif not word.startswith("-"):
            conversion.take(word)
        elif word != "-p":
            raise _NotPlain(f"it passes {word} to sph2pipe")


def _sox(conversion: _Conversion, arguments: Iterator[str]) -> None:
    files, to_mono = 0, False
    for word in arguments:
        option, value = word[:2], word[2:]
        if word == "-" or not word.startswith("-"):
            files += 1
            if files == 1:
                conversion.take(word)
            elif word != "-":
                raise _NotPlain("sox is given a second file")
            else:
                break
        elif option in ("-t", "-r", "-c", "-b", "-e"):
            value = value or next(arguments)
            # Before the input, these override its header. After it, few bits or a codec would change the sound.
            if option == "-t" and value not in ("raw", "ul", "al", "gsm", "s16") and (not files or value == "wav"):
                continue
            if not files or (option == "-b" and int(value) < 16) or option == "-t":
                raise _NotPlain(f"it passes {option} {value} to sox")
            if option == "-e" and not value.startswith(("si", "fl")):
                raise _NotPlain(f"it encodes as {value}")
            if option == "-r":
                conversion.convert(value)
            to_mono |= (option, value) == ("-c", "1")
        elif not _SOX_QUIET.fullmatch(word):
            raise _NotPlain(f"it passes {word} to sox")
    for effect in arguments:
        value = (
            next(word for word in arguments if word not in ("-h", "-v"))
            if effect in ("remix", "channels", "rate")
            else ""
        )
        if effect == "rate":
            conversion.convert(value)
        elif (effect, value) in (("channels", "1"), ("remix", "-")):
            conversion.is_mono = True
        elif effect == "remix" and value.isdecimal():
            conversion.pick(int(value) - 1)
        else:
            raise _NotPlain(f"it applies sox's {effect} effect")
    conversion.is_mono |= to_mono


def _ffmpeg(conversion: _Conversion, arguments: Iterator[str]) -> None:
    for word in arguments:
        if word in _STANDARD or word in ("-y", "-nostdin", "-hide_banner", "-vn", "-nostats"):
            continue
        value = next(arguments, "")
        if word == "-i":
            conversion.take(value)
        elif word == "-ar" and conversion.path:
            conversion.convert(value)
        elif word == "-map_channel" and value.startswith("0.0."):
            conversion.pick(int(value[4:]))
        elif word not in ("-v", "-loglevel", "-threads") and (word, value) not in (
            ("-f", "wav"),
            ("-ac", "1"),
            ("-ab", "16"),
            ("-acodec", "pcm_s16le"),
            ("-c:a", "pcm_s16le"),
        ):
            raise _NotPlain(f"it passes {word} to ffmpeg")


_PROGRAMS: dict[str, Callable[[_Conversion, Iterator[str]], None]] = {
    "cat": _cat,
    "flac": _flac,
    "sph2pipe": _sph2pipe,
    "sox": _sox,
    "ffmpeg": _ffmpeg,
}
