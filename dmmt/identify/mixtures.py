"""Take a known component's signals out of a 1H spectrum, and see what is left."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dmmt.identify.calibration import Calibration
from dmmt.identify.measurements import Hypothesis
from dmmt.identify.protons import BROAD, MeasuredProtons
from dmmt.spectra.integration import proton_scales
from dmmt.spectra.spectrum import Spectrum

_TRIED_AMOUNTS = 12
_NEAR_PPM = 0.5
_LEAST_SHARE = 0.06  # of all the protons, for each component


class Separation(NamedTuple):
    known: Hypothesis
    amount: float  # the integral of one of its protons
    score: float  # of its own signals, as for a pure sample
    own: Spectrum
    rest: Spectrum
    rest_misfit: float  # how far the rest is from whole protons

    @property
    def merit(self) -> float:
        return self.score - 3 * self.rest_misfit


def _amounts(known: Hypothesis, measured: MeasuredProtons) -> list[float]:
    """The integrals for one proton that most of its signals agree on."""
    assert known.protons
    near = np.abs(known.protons.shift_ppm[:, None] - measured.signals.x) < _NEAR_PPM
    votes = (measured.signals.y / known.protons.count[:, None])[near]
    shares = votes * known.protons.count.sum() / measured.signals.y.sum()
    votes, amounts = votes[(shares > _LEAST_SHARE) & (shares < 1.1 - _LEAST_SHARE)], []
    while len(votes) and len(amounts) < _TRIED_AMOUNTS:
        alike = np.abs(np.log(votes[:, None] / votes)) < 0.06
        agreeing = alike[alike.sum(1).argmax()]
        amounts.append(float(np.median(votes[agreeing])))
        votes = votes[~agreeing]
    return amounts


def _separated(
    known: Hypothesis, amount: float, measured: MeasuredProtons, calibration: Calibration
) -> Separation | None:
    assert known.protons
    protons, room = known.protons, measured.signals.y / amount
    shift, splitting = measured.costs(protons)
    # A signal that is a whole number of its protons is likelier its own, and more so if it is one set's number.
    shared = np.abs(room - room.round()) > 0.08 + 0.02 * room
    other_count = np.abs(room - protons.count[:, None]) > 0.15 * protons.count[:, None]
    costs = shift + 0.6 * splitting + 1.5 * shared + 0.4 * other_count / protons.count[:, None]
    taken = measured.assign(protons, np.minimum(room + 0.25, protons.count.sum()).astype(int), costs - 2).sum(0)
    left = measured.signals.y - amount * taken
    left = np.where(left > 0.1 * measured.signals.y, left, 0)
    if not taken.any() or left.sum() < _LEAST_SHARE * measured.signals.y.sum():
        return None
    own, rest = measured.part(taken.astype(float)), measured.part(left)
    score = calibration.score("nmr", MeasuredProtons(own, True, calibration).match(protons, calibration).features)
    sharp = rest.y[rest.multiplets != BROAD]
    return Separation(known, amount, score, own, rest, proton_scales(sharp if len(sharp) else rest.y)[0][1])


def separations(knowns: Iterable[Hypothesis], measured: MeasuredProtons, calibration: Calibration) -> list[Separation]:
    """Each molecule's best, the likeliest first."""
    best = []
    for known in knowns:
        tried = (_separated(known, amount, measured, calibration) for amount in _amounts(known, measured))
        best += sorted(filter(None, tried), key=lambda separation: -separation.merit)[:1]
    return sorted(best, key=lambda separation: -separation.merit)
