"""Word lattices: all the ways to read a text aloud, and the closest pair of readings of two texts."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

Words: TypeAlias = tuple[str, ...]

_FAR = 1 << 30


class Arc(NamedTuple):
    """Words that lead from one node to a later one.

    Attributes:
        is_numeral: Whether the words stand for digits.
        is_loose: Whether other digits are read in the same way, as 13.60 and 1360 both are as "thirteen sixty". Such
            words can match words, and never digits.
        ends_number: Whether a written number ends with the last word, which tells 3-4 from 34. None where the grouping
            of the digits means nothing, as in a phone number.
    """

    start: int
    end: int
    words: Words
    is_numeral: bool = False
    is_loose: bool = False
    ends_number: bool | None = None


class Lattice(NamedTuple):
    """Each path of arcs from node 0 to node ``end`` is one reading. Of equally good readings the first is preferred."""

    arcs: tuple[Arc, ...]
    end: int = 1


def said(*readings: Iterable[str], is_numeral: bool = False) -> Lattice:
    """Any one of some readings. With none, it is a dead end."""
    return Lattice(tuple(Arc(0, 1, words, is_numeral) for words in dict.fromkeys(map(tuple, readings))))


def graph(parts: Iterable[tuple[int, int, Lattice]], end: int) -> Lattice:
    """Lattices, each of which leads from one node to a later one."""
    placed = []
    for index, (first, last, part) in enumerate(parts, 1):
        # A part's own nodes sort between the node that it leaves and the next.
        nodes = [(first, 0, 0), *((first, index, node) for node in range(1, part.end)), (last, 0, 0)]
        placed += [(nodes[arc.start], nodes[arc.end], arc) for arc in part.arcs]
    order = sorted({(0, 0, 0), (end, 0, 0), *(node for start, stop, _ in placed for node in (start, stop))})
    numbers = {node: number for number, node in enumerate(order)}
    return Lattice(tuple(Arc(numbers[start], numbers[stop], *arc[2:]) for start, stop, arc in placed), len(order) - 1)


def sequence(*parts: Lattice) -> Lattice:
    """Lattices that are read one after another."""
    if parts and all(part.end == 1 for part in parts):
        arcs = (Arc(index, index + 1, *arc[2:]) for index, part in enumerate(parts) for arc in part.arcs)
        return Lattice(tuple(arcs), len(parts))
    return graph(((index, index + 1, part) for index, part in enumerate(parts)), len(parts)) if parts else said(())


def either(*choices: Lattice) -> Lattice:
    """Lattices of which one is read."""
    return graph(((0, 1, choice) for choice in choices), 1)


def optional(part: Lattice) -> Lattice:
    """A lattice that may be left unread."""
    return either(said(()), part)


def loose(part: Lattice) -> Lattice:
    """A lattice whose words can match words, and never digits."""
    return Lattice(tuple(arc._replace(is_loose=True) for arc in part.arcs), part.end)


def ending(part: Lattice, ends_number: bool | None) -> Lattice:
    """Readings of digits, with what is known of whether their number ends there."""
    return Lattice(tuple(arc._replace(ends_number=ends_number) for arc in part.arcs), part.end)


def shortest(lattice: Lattice) -> Words:
    """The reading with the fewest words, of those that tell what is written."""
    if len(lattice.arcs) == 1:
        return lattice.arcs[0].words
    best: dict[int, tuple[int, Arc | None]] = {0: (0, None)}
    for arc in sorted(lattice.arcs, key=lambda arc: arc.start):
        if arc.start in best and not arc.is_loose:
            length = best[arc.start][0] + len(arc.words)
            if arc.end not in best or length < best[arc.end][0]:
                best[arc.end] = length, arc
    path, node = [], lattice.end
    while last := best[node][1]:
        path.append(last.words)
        node = last.start
    return tuple(itertools.chain.from_iterable(reversed(path)))


def size_of(lattice: Lattice) -> int:
    """The number of words on all arcs. The time that `closest` takes is the product of two of these."""
    return sum(len(arc.words) or 1 for arc in lattice.arcs)


def closest(reference: Lattice, output: Lattice) -> tuple[Words, Words]:
    """The reading of each that makes the fewest word errors between them."""
    rows, columns = _steps_into(reference), _steps_into(output)
    errors = _fewest_errors(rows, columns)
    wanted: list[str | None] = []
    heard: list[str | None] = []
    row, column = len(rows) - 1, len(columns) - 1
    while row or column:
        moves = (
            *((own, other, _mismatch(own, other)) for own in rows[row] for other in columns[column]),
            *((own, _Step(column), own.word is not None) for own in rows[row]),
            *((_Step(row), other, other.word is not None) for other in columns[column]),
        )
        fewest = errors[row][column]
        own, other = next((a, b) for a, b, cost in moves if errors[a.source][b.source] + cost == fewest)
        # The same word in another number must still look like an error, so the one that ends its number gets a comma.
        is_marked = own.word == other.word and _is_regrouped(own, other)
        wanted.append(f"{own.word}," if is_marked and own.ends_number else own.word)
        heard.append(f"{other.word}," if is_marked and other.ends_number else other.word)
        row, column = own.source, other.source
    return tuple(filter(None, reversed(wanted))), tuple(filter(None, reversed(heard)))


class _Step(NamedTuple):
    """One word of an arc, or none, and the node that it leads from."""

    source: int
    word: str | None = None
    is_numeral: bool = False
    is_loose: bool = False
    ends_number: bool | None = None


def _steps_into(lattice: Lattice) -> list[list[_Step]]:
    """The lattice with a node after every word: for each node, in order, the steps that lead into it."""
    steps: list[list[_Step]] = [[]]
    places = {0: 0}
    for node, arcs in itertools.groupby(sorted(lattice.arcs, key=lambda arc: arc.end), key=lambda arc: arc.end):
        last_steps = []
        for arc in (arc for arc in arcs if arc.start in places):
            source, within = places[arc.start], None if arc.ends_number is None else False
            for word in arc.words[:-1]:
                steps.append([_Step(source, word, arc.is_numeral, arc.is_loose, within)])
                source = len(steps) - 1
            last_steps.append(_Step(source, arc.words[-1] if arc.words else None, *arc[3:]))
        if last_steps:
            places[node] = len(steps)
            steps.append(last_steps)
    return steps


def _mismatch(own: _Step, other: _Step) -> int:
    if own.word is None or other.word is None:
        return _FAR
    if own.is_numeral and other.is_numeral and (own.is_loose or other.is_loose):
        return _FAR
    return own.word != other.word or _is_regrouped(own, other)


def _is_regrouped(own: _Step, other: _Step) -> bool:
    return None not in (own.ends_number, other.ends_number) and own.ends_number != other.ends_number


def _fewest_errors(rows: Sequence[Sequence[_Step]], columns: Sequence[Sequence[_Step]]) -> list[list[int]]:
    """The edit distance from the start to each pair of nodes."""
    errors: list[list[int]] = []
    for own_steps in rows:
        line = [_FAR if own_steps else 0, *[_FAR] * (len(columns) - 1)]
        for own in own_steps:
            above, deletion = errors[own.source], own.word is not None
            for column, other_steps in enumerate(columns):
                fewest = min(line[column], above[column] + deletion)
                for other in other_steps:
                    if above[other.source] < fewest:
                        fewest = min(fewest, above[other.source] + _mismatch(own, other))
                line[column] = fewest
        for column, other_steps in enumerate(columns):
            for other in other_steps:
                line[column] = min(line[column], line[other.source] + (other.word is not None))
        errors.append(line)
    return errors
