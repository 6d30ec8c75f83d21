"""Sorting recordings into places that sound clearly different."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from rsasim.errors import ConfigError
from rsasim.matching.excerpts import Excerpt
from rsasim.matching.spectra import Floats
from rsasim.notices import pluralize

FEWEST_RECORDINGS = 3
MOST_PLACES = 6
# A difference of this size in one measure is a distance of 1.
_NOISE_SHAPE_DB, _COLOUR_DB, _CONTRAST_DB, _FALL_DB, _BANDWIDTH_OCTAVES = 5.0, 10.0, 5.0, 3.0, 0.3
_LEAST_DISTANCE, _LEAST_SILHOUETTE = 1.6, 0.35


def places_of(recordings: Mapping[str, Sequence[Excerpt]], count: int | None) -> list[list[str]]:
    """The ids of each place's recordings, with the largest place first. Without a ``count``, it is found."""
    ids, points = (
        list(recordings),
        np.array([np.mean([_point(each) for each in own], 0) for own in recordings.values()]),
    )
    if count is not None and count > len(ids):
        raise ConfigError(f"places={count} is too many for {pluralize(len(ids), 'recording')} with speech.")
    labels = np.zeros(len(ids), int)
    if count != 1 and len(ids) > 1:
        tree = linkage(points, "ward")
        if count:
            labels = fcluster(tree, count, "maxclust")
        else:
            tried = (_without_strays(points, fcluster(tree, each, "maxclust")) for each in range(2, MOST_PLACES + 1))
            labels = max([labels, *tried], key=lambda each: _separation(points, each))
    groups = [[id for id, own in zip(ids, labels, strict=True) if own == label] for label in dict.fromkeys(labels)]
    return sorted(groups, key=len, reverse=True)


def _point(excerpt: Excerpt) -> Floats:
    measures = excerpt.measures
    # From 125 to 4000 Hz. Dividing by the root of their number makes six octaves count as one measure.
    noise_db, speech_db = ((each[1:7] - each[2:6].mean()) / 6**0.5 for each in (measures.floor_db, measures.top_db))
    others = (
        measures.contrast_db / _CONTRAST_DB,
        measures.cues.fall_db / _FALL_DB,
        measures.cues.lingering_db / _FALL_DB,
        np.log2(excerpt.bandwidth_hz) / _BANDWIDTH_OCTAVES,
    )
    return np.concatenate([noise_db / _NOISE_SHAPE_DB, speech_db / _COLOUR_DB, others])


def _without_strays(points: Floats, labels: np.ndarray) -> np.ndarray:
    """The labels, after each recording in a group that is too small has joined the nearest larger group."""
    large = [label for label in np.unique(labels) if (labels == label).sum() >= FEWEST_RECORDINGS]
    if not large:
        return np.zeros_like(labels)
    nearest = cdist(points, [points[labels == label].mean(axis=0) for label in large]).argmin(axis=1)
    return np.where(np.isin(labels, large), labels, np.array(large)[nearest])


def _separation(points: Floats, labels: np.ndarray) -> float:
    """Rousseeuw's mean silhouette, if every two groups lie clearly apart. One group has the least that counts."""
    members = labels == np.unique(labels)[:, None]
    if len(members) == 1:
        return _LEAST_SILHOUETTE
    centres = members @ points / members.sum(axis=1, keepdims=True)
    if cdist(centres, centres)[~np.eye(len(centres), dtype=bool)].min() < _LEAST_DISTANCE:
        return 0.0
    distances = members @ cdist(points, points) / (members.sum(axis=1, keepdims=True) - members)
    own, other = (distances * members).sum(axis=0), np.where(members, np.inf, distances).min(axis=0)
    return float(np.mean((other - own) / np.maximum(own, other)))
