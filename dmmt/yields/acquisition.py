"""Which experiments promise most. Every objective is a gain here: more is better.

An experiment's merit is the volume that it is expected to add under the front of the best trade-offs so far. With one
objective, that is the expected improvement on the best outcome.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from dmmt.yields.space import Picks
from dmmt.yields.surrogate import Beliefs, Surrogate

MOST_OBJECTIVES = 4
_SHORTLIST = 2000
_SHORTLIST_DEVIATIONS = 2.0  # of optimism, so that doubtful experiments get on it too
_DOUBT_FACTOR = 1.3  # the process takes its own parameters as certain, and so doubts too little
_MOST_ON_FRONT = {1: 1, 2: 200, 3: 40, 4: 12}  # by the number of objectives, with which the boxes multiply
_BELOW_THE_WORST = 0.1  # in standard deviations: where volumes are measured from, so that the front's ends count
_FAR_GAIN = 50.0  # stands for infinity
_LEAST_DEVIATION = 1e-9


def on_the_front(gains: np.ndarray) -> np.ndarray:
    """The rows of [points, objectives] that no other row beats or equals on all counts, the best by the last first."""
    front = []
    remaining = np.lexsort(-gains.T)
    while len(remaining):
        front.append(remaining[0])
        remaining = remaining[(gains[remaining] > gains[remaining[0]]).any(1)]
    return np.array(front, int)


def open_boxes(points: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """[boxes, objectives, low and high], which tile all that lies above the floor and that no point beats."""
    if points.shape[1] == 1:
        return np.array([[[points.max(initial=floor[0]), _FAR_GAIN]]])
    front = points[on_the_front(points)]
    heights = np.maximum([_FAR_GAIN, *front[:, -1], floor[-1]], floor[-1])
    slabs = []
    for count in range(len(front) + 1):  # each slab of the last objective is shaded by the points above it
        boxes = open_boxes(front[:count, :-1], floor[:-1])
        span = np.broadcast_to([heights[count + 1], heights[count]], (len(boxes), 1, 2))
        slabs.append(np.concatenate([boxes, span], axis=1))
    return np.vstack(slabs)


def _expected_excess(mean: np.ndarray, deviation: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """[thresholds, experiments]: by how much a normal gain is expected to pass each threshold."""
    score = (mean - thresholds[:, None]) / deviation
    return deviation * (score * ndtr(score) + np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi))


def expected_volume(means: np.ndarray, deviations: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """`means` and `deviations` are [objectives, experiments]. The objectives are taken to be independent."""
    volumes = np.ones((len(boxes), means.shape[1]))
    for mean, deviation, spans in zip(means, deviations, boxes.transpose(1, 0, 2), strict=True):
        edges, places = np.unique(spans, return_inverse=True)
        excess = _expected_excess(mean, deviation.clip(_LEAST_DEVIATION), edges)
        low, high = places.reshape(-1, 2).T
        volumes *= excess[low] - excess[high]
    return volumes.sum(0)


def _lead(gains: np.ndarray, front: np.ndarray) -> np.ndarray:
    """How far each of [objectives, experiments] lies beyond the front; negative if behind it."""
    lead = np.full(gains.shape[1], np.inf)
    for point in front:
        lead = np.minimum(lead, (gains - point[:, None]).max(0))
    return lead


def _thinned_front(points: np.ndarray) -> np.ndarray:
    front = on_the_front(points)
    kept = np.linspace(0, len(front) - 1, min(len(front), _MOST_ON_FRONT[points.shape[1]]))
    return points[front[kept.round().astype(int)]]


def most_promising(
    surrogates: Sequence[Surrogate],
    candidates: Picks,
    measured: np.ndarray,
    running: Picks,
    batch: int,
    explore: float | None,
) -> list[int]:
    """`measured` holds the gains so far, [experiments, objectives].

    With `explore`, an experiment is credited with so many standard deviations, in place of its expected improvement.
    Each choice is then taken to give what is expected of it, which turns the next one elsewhere.
    """
    front, floor = _thinned_front(measured), measured.min(0) - _BELOW_THE_WORST
    shortlist = np.arange(len(candidates))
    if len(candidates) > (size := max(_SHORTLIST, batch)):
        optimism = _SHORTLIST_DEVIATIONS if explore is None else explore
        expectations = [surrogate.expectations(candidates) for surrogate in surrogates]
        hopes = np.array([mean + optimism * np.sqrt(variance) for mean, variance in expectations])
        shortlist = np.argsort(-_lead(hopes, front), kind="stable")[:size]
    beliefs = [Beliefs(surrogate, np.vstack([running, candidates[shortlist]])) for surrogate in surrogates]
    means = np.array([belief.mean for belief in beliefs])

    def best_of(open_places: np.ndarray) -> int:
        deviations = np.sqrt([belief.variance[open_places] for belief in beliefs])
        hopes = means[:, open_places]
        if explore is None:
            deviations *= _DOUBT_FACTOR
        else:
            hopes, deviations = hopes + explore * deviations, np.zeros(deviations.shape)
        merit = expected_volume(hopes, deviations, open_boxes(front, floor))
        return int(open_places[np.lexsort([-_lead(hopes, front), -merit])[0]])  # the lead ranks those that add nothing

    taken: list[int] = []
    while len(taken) < len(running) + min(batch, len(shortlist)):
        is_running = len(taken) < len(running)
        taken.append(len(taken) if is_running else best_of(np.setdiff1d(np.arange(means.shape[1]), taken)))
        for belief in beliefs:
            belief.take_as_run(taken[-1])
        front = _thinned_front(np.vstack([front, means[:, taken[-1]]]))
    return [int(shortlist[place - len(running)]) for place in taken[len(running) :]]
