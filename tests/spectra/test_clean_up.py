"""The 1H clean-up, on made spectra with known answers and on real files."""

from collections import Counter

import numpy as np
import pytest

from dmmt.files.errors import UserError
from dmmt.spectra.integration import integrate
from dmmt.spectra.nmr import ProtonSpectrum, listed
from dmmt.spectra.readers import read_spectrum
from tests.helpers import SHARED, needs_data
from tests.spectra.made_up import ETHYL_BENZOATE, proton_trace
from tests.spectra.random_protons import made, verdict

RAW = SHARED / "data/spectra/raw"


def cleaned(signals, offset=0.0, **facts):
    return integrate(ProtonSpectrum(*proton_trace(signals, offset), is_trace=True, **facts))


def test_random_spectra_get_their_proton_counts():
    samples = [sample for sample in map(made, range(250)) if sample.is_clear]
    verdicts = Counter(map(verdict, samples))
    assert verdicts["right"] + verdicts["right, with a doubtful extra"] > 0.95 * len(samples), verdicts


@pytest.mark.parametrize("seed", range(40))
def test_nonsense_gives_signals_or_a_message(seed):
    random = np.random.default_rng(seed)
    x = np.sort(random.uniform(*sorted(random.uniform(-9, 15, 2)), random.choice([3, 150, 3000])))
    y = [random.normal(size=len(x)), x**2, random.random(len(x)) > 0.99, np.sin(300 * x), 0 * x][seed % 5]
    spectrum = ProtonSpectrum(x, y.astype(float), is_trace=True, megahertz=random.choice([0, 43, 900]))
    try:
        assert np.isfinite(spectrum.tokens()).all()
    except UserError as error:
        assert "no reference" in str(error)


def test_couplings_are_given_only_if_the_field_is_known():
    assert listed(cleaned(ETHYL_BENZOATE, megahertz=400)).coupling_hz == pytest.approx([7] * 5, abs=0.15)
    assert not listed(cleaned(ETHYL_BENZOATE)).coupling_hz.any()


@pytest.mark.parametrize(
    ("signals", "protons", "doubts"),
    [
        ([(7.25, 5, 0), (2.35, 3, 0)], [3, 5], ["", "CDCl3"]),  # toluene
        ([(7.26, 0.4, 0), (4.1, 2, 3), (1.5, 9.7, 0), (1.2, 3, 2)], [3, 10, 2], ["", "water", ""]),  # a Boc group
        ([(4.1, 2, 3), (1.56, 1.5, 0), (1.2, 3, 2)], [3, 2], ["", ""]),
    ],
)
def test_a_suspect_is_kept_and_marked_unless_it_cannot_be_the_compounds(signals, protons, doubts):
    found = listed(cleaned(signals, solvent="CDCl3"))
    assert (found.y.round().tolist(), list(found.doubts)) == (protons, doubts)


def test_an_unresolved_multiplet_is_told_from_an_exchanging_proton():
    x, y = proton_trace([(1.2, 3, 2)])
    y += 0.08 * np.exp(-(((x - 3) / 0.02) ** 2)) + 0.05 / (1 + ((x - 5) / 0.02) ** 2)
    assert [signal.shape for signal in integrate(ProtonSpectrum(x, y, is_trace=True)).signals] == ["t", "m", "br s"]


def test_two_lines_that_agree_reference_a_spectrum_that_is_far_out():
    found = cleaned([*ETHYL_BENZOATE, (0, 0.5, 0), (7.26, 0.4, 0)], offset=1.3)
    assert found.error_ppm == pytest.approx(1.3, abs=0.005)


def test_a_centred_axis_is_referenced_from_its_lines_or_refused():
    x, y = proton_trace([*ETHYL_BENZOATE, (0, 0.5, 0), (7.26, 0.4, 0)])
    assert read_spectrum((x - 5.5, y), "nmr").x[y.argmax()] == pytest.approx(1.39, abs=0.01)
    with pytest.raises(UserError, match="no reference"):
        read_spectrum((x - 5.5, proton_trace(ETHYL_BENZOATE)[1]), "nmr")


@needs_data
@pytest.mark.parametrize("form", ["dx", "fid.dx"])
@pytest.mark.parametrize(
    ("name", "solvent", "protons"),
    [
        ("141-32-2", "CDCl3", [1, 1, 1, 2, 2, 2, 3]),
        ("16485-10-2", "DMSO-d6", [1, 1, 2, 1, 2, 1, 3, 2, 6]),  # its file says CDCl3, as does the next one's
        ("517920-70-6", "DMSO-d6", [1, 1, 2]),
        ("620-71-3", "CDCl3", [2, 1, 2, 1, 2, 3]),  # chloroform's line touches a triplet
        ("91-64-5", "CDCl3", [1, 2, 2, 1]),
    ],
)
def test_real_spectra_and_their_fids(name, solvent, protons, form):
    found = read_spectrum(RAW / f"pure/{name}_1h.{form}").cleaned()
    assert (found.solvent, [count for count in found.y.round()[::-1] if count]) == (solvent, protons)


@needs_data
def test_a_crude_spectrum_keeps_its_minor_signals():
    found = integrate(read_spectrum(RAW / "crude/wittig.csv"))
    shifts_ppm = np.array([signal.shift_ppm for signal in found.signals])
    assert np.abs(shifts_ppm - np.array([[10.0], [6.43], [5.94], [3.79]])).min(1).max() < 0.02
    assert "ethyl acetate" in found.removed


def lorentzian(x, ppm, protons, width_hz):
    return protons * 1.2 / width_hz / (1 + ((x - ppm) * 800 / width_hz) ** 2)  # made-up lines are 1.2 Hz wide


@pytest.mark.parametrize("water", [0.6, 1.4])
def test_water_is_parted_from_a_multiplet_that_it_lies_in(water):
    x, y = proton_trace([(0, 0.3, 0), (0.9, 3, 2), (1.57, 2, 3), (3.6, 2, 2)])
    found = integrate(ProtonSpectrum(x, y + lorentzian(x, 1.565, water, 6), is_trace=True, megahertz=400))
    assert [signal.area for signal in found.signals if not signal.doubt] == pytest.approx([3, 2, 2], abs=0.15)


def test_a_signal_under_the_solvents_quintet_is_not_lost():
    x, y = proton_trace([(0, 0.3, 0), (1.1, 3, 2), (2.49, 2, 3), (7.8, 2, 1)])
    for line, share in enumerate([1, 2, 3, 2, 1]):
        y += lorentzian(x, 2.5 + (line - 2) * 1.85 / 400, 1.5 * share / 9, 1.2)
    found = integrate(ProtonSpectrum(x, y, is_trace=True, megahertz=400, solvent="DMSO-d6"))
    assert [signal.area for signal in found.signals] == pytest.approx([3, 2, 2], abs=0.15)
    assert "DMSO-d6" in found.removed
