"""Take a known component's signals out of a 1H spectrum, and see what is left."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from dmmt.identify.calibration import Calibration
from dmmt.identify.measurements import Hypothesis
from dmmt.identify.protons import UNRESOLVED, MeasuredProtons
from dmmt.spectra.spectrum import Spectrum

_TRIED_AMOUNTS, _TRIED_RATIOS = 6, 3
_RATIOS = np.geomspace(1 / 6, 6, 181)
_INTEGRAL_ERROR = 0.02
_NEAR_PPM = 0.5
_LEAST_SHARE = 0.06  # of all the protons, for each component


class Separation(NamedTuple):
    known: Hypothesis
    share: float  # by moles
    score: float  # of its own signals, as for a pure sample
    own: Spectrum
    rest: Spectrum
    lacking: float  # its C-H protons that found no signal
    rest_misfit: float  # how far the rest is from whole protons

    @property
    def merit(self) -> float:
        return self.score - self.rest_misfit - 1.5 * self.lacking


def _amounts(known: Hypothesis, measured: MeasuredProtons) -> list[float]:
    """The integrals for one proton that most of its signals agree on."""
    assert known.protons
    near = np.abs(known.protons.shift_ppm[:, None] - measured.signals.x) < _NEAR_PPM
    votes = (measured.signals.y / known.protons.count[:, None])[near]
    shares = votes * known.protons.count.sum() / measured.signals.y.sum()
    votes, amounts = votes[(shares > _LEAST_SHARE) & (shares < 1.1 - _LEAST_SHARE)], list[float]()
    while len(votes) and len(amounts) < _TRIED_AMOUNTS:
        alike = np.abs(np.log(votes[:, None] / votes)) < 0.06
        agreeing = alike[alike.sum(1).argmax()]
        amounts.append(float(np.median(votes[agreeing])))
        votes = votes[~agreeing]
    return amounts


def _oddness(protons: np.ndarray, measured: MeasuredProtons) -> np.ndarray:
    """Of so many protons in a signal. A fine enough amount fits any integrals, by counts that no molecule has."""
    usual = np.where(measured.shapes == UNRESOLVED, 4, 2)
    return np.where((protons > 3) & (protons % 3 == 0), 0.7, 1.5) * np.maximum(protons / usual - 1, 0) ** 0.7


def _taken(known: Hypothesis, amount: float, other_amount: float, measured: MeasuredProtons) -> np.ndarray:
    """The protons that it takes from each signal: near its shifts, and leaving whole protons of the other component."""
    assert known.protons
    protons, y = known.protons, measured.signals.y
    counts = np.arange(protons.count.sum() + 1)[:, None]
    left = (y - counts * amount) / other_amount
    misfit = np.minimum(((left - left.round().clip(0)) * other_amount / (_INTEGRAL_ERROR * (y + amount))) ** 2 / 2, 8)
    shared = (counts > 0) & (left > 0.5)
    price = (
        misfit + _oddness(left.round(), measured) + shared * np.where(measured.shapes == UNRESOLVED, 0.7, 3)
    )  # [protons taken, signals]
    shift, splitting = measured.costs(protons)
    costs, room = shift + 0.6 * splitting, np.minimum(y / amount + 0.3, protons.count.sum()).astype(int)
    # The price is not linear in the protons taken, so several caps on them are tried.
    preferred = 1 + price[1:].argmin(0)
    per_proton = (price[preferred, np.arange(len(y))] - price[0]) / preferred
    best, lowest = room, np.inf
    for own_room in (room, np.minimum(room, preferred), np.where(price[1:] < price.min(0) + 2, counts[1:], 0).max(0)):
        assigned = measured.assign(protons, own_room.astype(int), costs + per_proton - 2)
        taken = assigned.sum(0)
        total = (assigned * (costs - 3)).sum() + price[taken, np.arange(len(y))].sum()
        best, lowest = (taken, total) if total < lowest else (best, lowest)
    return best


def _amount_pairs(known: Hypothesis, measured: MeasuredProtons) -> Iterator[tuple[float, float]]:
    """For each of its own amounts, those of the other component that best explain what is not a multiple of it."""
    y = measured.signals.y
    for amount in _amounts(known, measured):
        others = amount * _RATIOS
        counts = np.arange(13)[:, None, None]
        left = (y[:, None] - counts * amount) / others
        errors = ((left - left.round().clip(0)) * others / (_INTEGRAL_ERROR * (y[:, None] + amount))) ** 2 / 2
        oddness = _oddness(left.round().swapaxes(1, 2), measured).swapaxes(1, 2)
        misfit = np.minimum(errors + oddness + 2 * ((counts > 0) & (left > 0.5)), 8).min(0).sum(0)
        dips = np.flatnonzero((misfit <= np.roll(misfit, 1)) & (misfit <= np.roll(misfit, -1)))
        yield from ((amount, float(others[at])) for at in dips[np.argsort(misfit[dips])[:_TRIED_RATIOS]])


def _separated(
    known: Hypothesis, amounts: tuple[float, float], measured: MeasuredProtons, calibration: Calibration
) -> Separation | None:
    assert known.protons
    taken, y = _taken(known, *amounts, measured), measured.signals.y
    left = (y - amounts[0] * taken) / amounts[1]
    whole = np.where(left > 0.4, np.maximum(left.round(), 1), 0)
    if not taken.any() or whole.sum() * amounts[1] < _LEAST_SHARE * y.sum():
        return None
    errors = np.minimum(((left - whole) * amounts[1] / (_INTEGRAL_ERROR * (y + amounts[0]))) ** 2 / 2, 8)
    overlaps = ((taken > 0) & (whole > 0)) * np.where(measured.shapes == UNRESOLVED, 0.5, 2)
    own = measured.part(taken.astype(float))
    features = MeasuredProtons(own, True, calibration).match(known.protons, calibration).features
    score, share = calibration.score("nmr", features), amounts[0] / sum(amounts)
    misfit = (errors + overlaps + _oddness(whole, measured)).sum()
    return Separation(known, share, score, own, measured.part(whole), features["missing"], float(misfit))


def separations(knowns: Iterable[Hypothesis], measured: MeasuredProtons, calibration: Calibration) -> list[Separation]:
    """Each molecule's best."""
    best = []
    for known in knowns:
        tried = (_separated(known, amounts, measured, calibration) for amounts in _amount_pairs(known, measured))
        best += sorted(filter(None, tried), key=lambda separation: -separation.merit)[:1]
    return best
