import collections

import numpy as np
import pytest
from scipy import stats

from benchmarks.coverage import CASES, coverage
from rsasim.evaluation.crossing import crossing_of, search
from rsasim.evaluation.slices import slicer, value_in
from rsasim.evaluation.statistics import Estimate, paired_change, pooled_rate, wilson


def test_with_equal_items_the_intervals_are_students():
    errors, before, words, clusters = (
        np.array([0, 3, 1, 4, 2, 9]),
        np.array([0, 1, 1, 2, 3, 4]),
        [10] * 6,
        list("abcdef"),
    )
    assert pooled_rate(errors, words, clusters)[1:] == pytest.approx(
        stats.ttest_1samp(errors / 10, 0).confidence_interval()
    )
    expected = stats.ttest_rel(errors / 10, before / 10).confidence_interval()
    assert paired_change((errors, words), (before, words), clusters)[1:] == pytest.approx(expected)


def test_a_change_is_the_difference_of_the_rates_where_the_references_differ():
    assert paired_change(([2, 2], [20, 20]), ([1, 1], [10, 10]), ["a", "b"]).value == 0


@pytest.mark.parametrize("count", [0, 3, 20])
def test_wilsons_interval(count):
    expected = stats.binomtest(count, 20).proportion_ci(method="wilson")
    assert wilson(count, 20)[1:] == pytest.approx(expected)


def test_a_perfect_score_is_not_certain():
    assert pooled_rate([1] * 12, [1] * 12, range(12), scale="share") == wilson(12, 12)
    assert pooled_rate([0] * 12, [10] * 12, range(12), scale="rate") == wilson(0, 120)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("speakers", [5, 20])
def test_intervals_cover_the_truth_when_speakers_differ(case, speakers):
    assert 0.92 <= coverage(CASES[case], speakers, 1500) <= 0.98


@pytest.mark.parametrize("direction", [1, -1])
def test_the_search_agrees_with_a_dense_grid(direction):
    levels = list(range(-15, 26))
    for middle in np.linspace(-12, 22, 35):
        tried = []

        def measure(level, middle=middle, tried=tried):
            tried.append(level)
            value = stats.logistic.cdf(direction * (level - middle) / 3)
            return Estimate(value, value - 0.08, value + 0.08)

        found = search(levels, measure, 0.5)
        assert len(tried) == len(set(tried)) <= 9
        assert found[1:] == pytest.approx(crossing_of({level: measure(level) for level in levels}, 0.5)[1:], abs=0.3)
        assert found.low < found.value == pytest.approx(middle, abs=0.05)


@pytest.mark.parametrize(
    ("curve", "outcome"), [(lambda x: 0.1, "below"), (lambda x: 0.9, "above"), (lambda x: abs(x - 5) / 5, "twice")]
)
def test_no_single_crossing(curve, outcome):
    assert search(range(11), lambda x: Estimate(curve(x), None, None), 0.5) == (outcome, None, None, None)


def test_an_interval_that_leaves_the_range_is_open():
    found = search(range(11), lambda x: Estimate(x / 10, x / 10 - 0.3, x / 10 + 0.3), 0.25)
    assert found[1:] == (pytest.approx(2.5), None, pytest.approx(5.5))


def test_quantities_are_cut_at_their_quartiles_and_names_are_not():
    items = [{"meta": {"age": 0.5 + i, "speaker": str(i % 40), "k": i % 3 or None}, "text": ""} for i in range(101)]

    def values(column):
        return [value_in(item, column) for item in items]

    def cut(column):
        return slicer(collections.Counter(values(column)), column)

    assert [mask.sum() for _, mask in cut("age").masks(np.array(values("age"), object))] == [25, 25, 25, 26]
    assert cut("k").names == ["1", "2", "(none)"]
    assert (len(names := cut("speaker").names), names[-1]) == (31, "(other)")
