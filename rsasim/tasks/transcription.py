"""The transcription task: word and character errors, repetition loops and invented text."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Collection, Mapping, Sequence
from typing import ClassVar, NamedTuple, cast

import jiwer
from rapidfuzz.distance import Levenshtein

from rsasim.core.settings import construct, setting, title
from rsasim.errors import ConfigError
from rsasim.models.model import TRANSCRIBE
from rsasim.notices import notice
from rsasim.tasks.cues import audible_text, own_output, without_cue
from rsasim.tasks.metrics import INVENTED_WORDS, TRANSCRIPTION_METRICS
from rsasim.tasks.normalizers import NORMALIZERS, tokens_of
from rsasim.tasks.records import Prediction, TaskItem
from rsasim.tasks.task import Counts, Task, language_of_item, need_transcripts
from rsasim.text.languages import checked_language, is_unspaced, language_of_text, name_of
from rsasim.text.words import letters
from rsasim.transcripts.comparison import compared, shortest_reading, with_their_compounds, with_their_spacing
from rsasim.transcripts.lattice import Words
from rsasim.transcripts.pieces import Piece, pieces_of
from rsasim.transcripts.vocabulary import vocabulary_of

_REPEATED = re.compile(r"(.{1,200}?)\1{3,}", re.DOTALL)
_SHORTEST_LOOP_BYTES = 30
_SHORTEST_INVENTION = 4
# What an STM file, and each corpus that is made of one, has in place of a transcript.
_NOT_TRANSCRIBED = "ignore_time_segment_in_scoring"
_REWRITINGS = {"auto": with_their_spacing, "leaderboard": with_their_compounds}
_LANGUAGE_OF_RULES = {"english": "en", "leaderboard": "en", "verbatim": "en", "chinese": "zh"}


class _Edits(NamedTuple):
    substitutions: int
    deletions: int
    insertions: int
    longest_insertion: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Transcription(Task):
    """Transcription, scored by word and character error rates.

    It also counts repetition loops and invented text. In a scene with other talkers whose words are known, it gives
    ``intrusion``, which is the share of their words that reach the transcript. For clips with no talker, it gives the
    words invented in an hour.

    Attributes:
        against: What the output is compared with. ``intended`` is the message, without fillers and with any silenced
            words. ``verbatim`` is what can be heard, with its fillers and repeats.
        normalizer: The rules that decide which differences in writing are no errors. ``auto`` follows each item's
            language, and ignores how a number, a time, a tag or letter case is written. ``english`` is Whisper's exact
            rule, and ``leaderboard`` is the Open ASR Leaderboard's rule. ``verbatim`` is Whisper's rule with fillers
            and repeats kept. ``chinese`` simplifies characters and spells out numbers. ``basic`` drops only case and
            punctuation.
        metric: The main metric, ``wer`` or ``cer``. ``auto`` takes ``cer`` for a language that is written without
            spaces, and ``wer`` for any other.
        prompt: What a model that takes a prompt is told. A recogniser gets no prompt.

    Example:
        >>> import rsasim as rs
        >>> rs.Transcription().count("call me at ten thirty", "Call me at 10:13.")
        (1, 5)
    """

    name = "asr"
    lower_is_better: ClassVar[Collection[str]] = (
        *("wer", "cer", "substitutions", "deletions", "insertions"),
        *("capped_wer", "wer_without_loops", "repetition_loops", "invented_text"),
    )
    declared_metrics = (*TRANSCRIPTION_METRICS, INVENTED_WORDS)
    threshold_metrics: ClassVar[Mapping[str, str]] = {"wer": "capped_wer"}
    # A transcript that is cut off still has its errors, and a repetition loop always ends so.
    scores_cut_off_outputs = True

    against: str = setting("intended", choices=("intended", "verbatim"))
    normalizer: str = setting("auto", choices=("auto", *NORMALIZERS))
    metric: str = setting("auto", choices=("auto", "wer", "cer"))
    prompt: str = setting(TRANSCRIBE, check=title, syntax="text")

    def reference(self, item: TaskItem) -> str | None:
        if (item["text"] or "").strip().casefold() == _NOT_TRANSCRIBED:
            return None
        return item["text"] if self.against == "intended" else audible_text(item)

    def score(self, item: Prediction, output: str) -> Counts:
        reference, audible = self.reference(item) or "", audible_text(item) or ""
        output = without_cue(output, reference, item.get("cue"))
        language = language_of_item(item)
        wanted, heard = self._compared(reference, output, language)
        edits = _edits(wanted, heard)
        # The totals are those of the reference alone, so that every model and condition has the same ones.
        counted = self._tokens(reference, language)
        errors, words = sum(edits[:3]), len(counted)
        space = "" if is_unspaced(language) else " "
        cer = Levenshtein.distance(space.join(wanted), space.join(heard)), len(space.join(counted))
        is_loop = _has_loop(output, audible)
        # A repetition that was spoken is an error against the intended text, and is not invented.
        said, written = (wanted, heard) if audible == reference else self._compared(audible, output, language)
        invented = (edits if said is wanted else _edits(said, written)).longest_insertion
        has_no_talker = (item.get("measured") or {}).get("speech_s") == []
        return {
            **({"cer": cer} if self.metric == "cer" else {}),
            "wer": (errors, words),
            "cer": cer,
            "substitutions": (edits.substitutions, words),
            "deletions": (edits.deletions, words),
            "insertions": (edits.insertions, words),
            "capped_wer": (min(errors, words), words),
            "wer_without_loops": None if is_loop else (errors, words),
            "repetition_loops": is_loop,
            "invented_text": not is_loop and invented >= (_SHORTEST_INVENTION if said else 1),
            **self._intrusion(item, {*wanted, *counted, *said}, heard),
            **({INVENTED_WORDS.name: (len(heard), item["duration"] / 3600)} if has_no_talker else {}),
        }

    def _intrusion(self, item: Prediction, accounted: set[str], heard: Words) -> Counts:
        """How many of the other talkers' words an output has. A word that the talker says too proves nothing."""
        texts = cast(Mapping[str, Sequence[str]], item.get("measured") or {}).get("other_talkers")
        if not texts:
            return {}
        language, cue = language_of_item(item), item.get("cue")
        own = (item["text"] or "", cue["text"] if cue else "")
        accounted = accounted.union(*(self._tokens(text, language) for text in own))
        theirs = collections.Counter(
            word for text in texts for word in self._tokens(text, language) if word not in accounted
        )
        return {"intrusion": ((theirs & collections.Counter(heard)).total(), theirs.total()) if theirs else None}

    def tokens(self, text: str, *, like: str | None = None, language: str | None = None) -> list[str]:
        """Cut a text into the words that are counted. In a script without spaces, each character is one word.

        Args:
            text: A reference or an output.
            like: The text's reference. If it is given, the language is judged by it.
            language: The language's code, such as ``de``. By default it is judged by ``like``, or else by the text.

        Returns:
            The words of the shortest way to read the text aloud.
        """
        return list(self._tokens(text, _language(language, text if like is None else like)))

    def compared(self, reference: str, output: str, language: str | None = None) -> tuple[list[str], list[str]]:
        """Show how a reference and an output are compared.

        Args:
            reference: What was said.
            output: What a model wrote.
            language: The language's code, such as ``de``. By default it is judged by the reference.

        Returns:
            The words of the reference and the words of the output, each read in the way that makes the fewest errors.

        Example:
            >>> import rsasim as rs
            >>> rs.Transcription().compared("at ten thirty", "At 10:13.")
            (['at', 'ten', 'thirty'], ['at', 'ten', 'thirteen'])
        """
        wanted, heard = self._compared(reference, output, _language(language, reference))
        return list(wanted), list(heard)

    def count(self, reference: str, output: str, language: str | None = None) -> tuple[int, int]:
        """Count the word errors of one output.

        Args:
            reference: What was said.
            output: What a model wrote.
            language: The language's code, such as ``de``. By default it is judged by the reference.

        Returns:
            The number of errors, and the number of words in the reference.
        """
        errors = sum(_edits(*self.compared(reference, output, language))[:3])
        return errors, len(self.tokens(reference, language=language))

    @classmethod
    def compared_words(cls, prediction: Prediction, settings: Mapping[str, object]) -> tuple[list[str], list[str]]:
        reference, language = prediction["reference"] or "", prediction.get("language")
        output = own_output(prediction, reference)
        rules = {key: settings[key] for key in ("against", "normalizer") if key in settings}
        try:
            return construct(Transcription, "task", rules).compared(reference, output, language)
        except ConfigError:
            # The run's normaliser may need an extra that is not installed here.
            return Transcription(normalizer="basic").compared(reference, output, language)

    @classmethod
    def settings_to_score_again(cls, stored: Mapping[str, object], *, has_new_language: bool) -> Mapping[str, object]:
        # The language decides between WER and CER. The first rules chose WER for every language but Chinese.
        has_first_rules = stored.get("metric") == "wer" and "rules" not in stored
        return {"metric": "auto"} if has_new_language or has_first_rules else {}

    def _pieces(self, text: str, language: str | None) -> Sequence[Piece]:
        if self.normalizer == "auto":
            return pieces_of(text, language, keep_fillers=self.against == "verbatim")
        return [Piece.of_word(word) for word in tokens_of(text, self.normalizer)]

    def _tokens(self, text: str, language: str | None) -> Words:
        return shortest_reading(self._pieces(text, language))

    def _compared(self, reference: str, output: str, language: str | None) -> tuple[Words, Words]:
        if self.normalizer not in _REWRITINGS:
            return self._tokens(reference, language), self._tokens(output, language)
        return compared(self._pieces(reference, language), self._pieces(output, language), _REWRITINGS[self.normalizer])

    def prepared_for_items(self, items: Sequence[TaskItem], source: str) -> Task:
        Task.prepared_for_items(self, items, source)
        need_transcripts(items, source)
        texts: dict[str | None, list[str]] = collections.defaultdict(list)
        for item in items:
            if item["text"] is not None:
                texts[language_of_item(item)].append(item["text"])
        for language, own in texts.items():
            self._tokens(own[0], language)  # A missing extra is found before any model is called.
            if language is not None:
                self._notice_limits(language)
        if self.metric != "auto":
            return self
        unspaced = sum(len(own) for language, own in texts.items() if is_unspaced(language))
        return dataclasses.replace(self, metric="cer" if 2 * unspaced > sum(map(len, texts.values())) else "wer")

    def _notice_limits(self, language: str) -> None:
        meant_for = _LANGUAGE_OF_RULES.get(self.normalizer, language)
        if meant_for != language:
            notice(
                f"task.normalizer={self.normalizer} applies the rules of {name_of(meant_for)} to "
                f"{name_of(language)}, which can hide errors. Leave it out to use the language's own rules."
            )
        elif self.normalizer == "auto" and not vocabulary_of(language).has_numbers:
            notice(
                f"The words for numbers in {name_of(language)} are not known, so a number counts as an error "
                "where one text has digits and the other has words."
            )


def _language(given: str | None, text: str) -> str | None:
    return checked_language("language", given) or language_of_text(text)


def _edits(wanted: Sequence[str], heard: Sequence[str]) -> _Edits:
    if not wanted or not heard:
        return _Edits(0, len(wanted), len(heard), len(heard))
    found = jiwer.process_words(" ".join(wanted), " ".join(heard))
    runs = (chunk.hyp_end_idx - chunk.hyp_start_idx for chunk in found.alignments[0] if chunk.type == "insert")
    return _Edits(found.substitutions, found.deletions, found.insertions, max(runs, default=0))


def _has_loop(output: str, audible: str) -> bool:
    """Whether anything is written four times running and at length, and was not said so.

    It is looked for in the letters, since a normaliser drops "um um um" and a loop may have no spaces.
    """
    written = letters(output)
    # Three quarters of a loop repeat what came before. Few texts repeat that much, and the search is slow.
    triples = list(zip(written, written[1:], written[2:], strict=False))
    if written.isascii() and len(triples) - len(set(triples)) < _SHORTEST_LOOP_BYTES * 3 // 4 - 2:
        return False
    runs = [match[0] for match in _REPEATED.finditer(written) if len(match[0].encode()) >= _SHORTEST_LOOP_BYTES]
    said = letters(audible) if runs else ""
    return any(run not in said for run in runs)
