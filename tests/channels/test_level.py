import numpy as np
import pytest

import rsasim as rs


def level_dbfs(clip):
    return 10 * np.log10(np.mean(clip.audio.astype(float) ** 2))


@pytest.mark.parametrize("asked", [-60, -26])
def test_the_clip_gets_the_level(clip, asked):
    levelled = rs.Pipeline(channel=rs.Channel("level", level_dbfs=asked))(clip)
    assert level_dbfs(levelled) == pytest.approx(asked, abs=0.01)
    assert levelled.measured["level_dbfs"] == asked


def test_a_level_that_would_clip_is_not_reached_and_the_label_says_so(clip):
    levelled = rs.Pipeline(channel=rs.Channel("level:-3"))(clip)
    assert np.abs(levelled.audio).max() < 1
    assert levelled.measured["level_dbfs"] == pytest.approx(level_dbfs(levelled), abs=0.01)
    assert levelled.measured["level_dbfs"] < -6
