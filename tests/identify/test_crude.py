from random import Random

import numpy as np
import pytest

from dmmt.files.errors import UserError
from dmmt.identify.solved import solve
from dmmt.score.queries import query_from
from dmmt.spectra import nmr
from tests.helpers import SHARED, needs_data
from tools.builtin.drawn import drawn

WITTIG = "O=Cc1ccccc1.COC(=O)C=P(c1ccccc1)(c1ccccc1)c1ccccc1"
E, Z, ALDEHYDE, OXIDE = (
    "COC(=O)/C=C/c1ccccc1",
    "COC(=O)/C=C\\c1ccccc1",
    "O=Cc1ccccc1",
    "O=P(c1ccccc1)(c1ccccc1)c1ccccc1",
)


def test_four_parts_are_named_with_their_shares(ask):
    e, z, aldehyde, oxide = 0.3, 0.1, 0.2, 0.4
    rows = [(3.71, 3 * z, "s", 0), (3.81, 3 * e, "s", 0), (5.96, z, "d", 0), (6.44, e, "d", 0), (6.96, z, "d", 0)]
    rows += [
        (7.53, 6 * e + 5 * z + 3 * aldehyde + 15 * oxide, "m", 0.2),
        (7.88, 2 * aldehyde, "m", 0.02),
        (10.02, aldehyde, "s", 0),
    ]
    x, y, shapes, widths = map(np.array, zip(*rows, strict=True))
    multiplets = np.array([nmr.MULTIPLET_INDEX[shape] for shape in shapes], np.uint8)
    answer = ask(WITTIG, nmr=nmr.signals(x, y, multiplets, np.zeros(len(x)), "measured", widths, "CDCl3"))
    shares = {part.smiles: part.share for part in answer.mixture}
    assert shares == pytest.approx({E: e, Z: z, ALDEHYDE: aldehyde, OXIDE: oxide}, abs=0.03)
    assert answer.conversion == pytest.approx(2 / 3, abs=0.05) and answer.unexplained < 0.03


@needs_data
def test_a_real_wittig_trace(ask):
    answer = ask(WITTIG, nmr=SHARED / "data/spectra/raw/crude/wittig.csv")
    shares = {part.smiles: part.share for part in answer.mixture}
    assert shares.keys() >= {E, Z, ALDEHYDE, OXIDE} and shares[E] > 4 * shares[Z]


def integrated(*parts):
    """Lists of (shift, protons, shape) with their amounts, as signals that do not overlap."""
    rows = [(ppm, amount * count, nmr.MULTIPLET_INDEX[shape]) for part, amount in parts for ppm, count, shape in part]
    x, y, shapes = map(np.array, zip(*rows, strict=True))
    return nmr.signals(x, y, shapes.astype(np.uint8), np.zeros(len(x)), "measured", solvent="CDCl3")


SUZUKI, BROMIDE, BIARYL = "CC(=O)c1ccc(Br)cc1.COc1ccc(B(O)O)cc1", "CC(=O)c1ccc(Br)cc1", "COc1ccc(-c2ccc(C(C)=O)cc2)cc1"
BROMIDE_NMR = [(7.82, 2, "d"), (7.60, 2, "d"), (2.58, 3, "s")]
BIARYL_NMR = [(8.01, 2, "d"), (7.64, 2, "d"), (7.57, 2, "d"), (7.00, 2, "d"), (3.86, 3, "s"), (2.63, 3, "s")]
TRIMETHOXYBENZENE_NMR = [(6.09, 3, "s"), (3.77, 9, "s")]


@pytest.mark.parametrize("conversion", [0.2, 0.45, 0.85])
def test_a_conversion_is_read_from_a_trace_in_which_signals_overlap(ask, conversion):
    parts = [(integrated((BIARYL_NMR, 1)), conversion), (integrated((BROMIDE_NMR, 1)), 1 - conversion)]
    answer = ask(SUZUKI, nmr=drawn(parts, Random(0)))
    assert {part.smiles for part in answer.mixture} == {BROMIDE, BIARYL}
    assert answer.conversion == pytest.approx(conversion, abs=0.04)


@pytest.mark.parametrize(
    ("ester", "lines", "impurity"),
    [
        ("C#CC(=O)OCC", [(4.24, 2, "q"), (2.90, 1, "s"), (1.31, 3, "t")], (1.23, 0.2, "m")),
        (
            "CC=CC(=O)OCC",
            [(6.93, 0.9, "m"), (5.80, 1, "dd"), (4.14, 2, "q"), (1.83, 3, "dd"), (1.24, 3, "t")],
            (3.43, 0.2, "s"),
        ),
    ],
)
def test_an_impurity_does_not_split_a_candidate_between_itself_and_a_look_alike(ask, ester, lines, impurity):
    answer = ask("", candidates=[ester], nmr=integrated(([*lines, impurity], 1)))
    assert not answer.mixture and answer.candidates[0].smiles == ester


def test_what_no_part_explains_is_told(ask):
    answer = ask(SUZUKI, nmr=integrated((BIARYL_NMR, 0.6), (BROMIDE_NMR, 0.4), ([(5.6, 1, "d")], 0.25)))
    assert {part.smiles for part in answer.mixture} == {BROMIDE, BIARYL}
    assert answer.unexplained == pytest.approx(0.25 / (0.6 * 14 + 0.4 * 7 + 0.25), abs=0.003)


def test_a_standard_gives_the_yield_and_what_is_left(ask):
    crude = integrated((BIARYL_NMR, 0.62), (BROMIDE_NMR, 0.21), (TRIMETHOXYBENZENE_NMR, 1 / 3))
    answer = ask(SUZUKI, nmr=crude, internal_standard="1,3,5-trimethoxybenzene (1/3 equiv)")
    assert answer.nmr_yields == pytest.approx({BIARYL: 0.62, BROMIDE: 0.21}, abs=0.01)
    assert f"{BIARYL}: 62% NMR yield" in str(answer) and f"{BROMIDE}: 21% is left" in str(answer)
    assert "6.09 and 3.77 ppm" in " ".join(answer.notes)


def test_a_solved_case_is_weighed_without_its_standard(identifier):
    def features(*parts, **cells):
        query = query_from({"reactants": SUZUKI, "target": BIARYL} | cells).with_spectrum(integrated(*parts))
        return next(entry.features["nmr"] for entry in solve(identifier, query).entries if entry.is_right)

    with_standard = features((BIARYL_NMR, 1), (TRIMETHOXYBENZENE_NMR, 1), internal_standard="TMB (1 equiv)")
    assert with_standard["miscounted"] == features((BIARYL_NMR, 1))["miscounted"] == 0


def test_a_signal_that_hides_other_protons_does_not_measure_the_standard(ask):
    overlapped = [row for row in BIARYL_NMR if row[0] != 3.86]
    crude = integrated((overlapped, 0.8), ([(6.09, 3, "s"), (3.80, 9 + 3 * 0.8, "s")], 1))
    answer = ask(SUZUKI, nmr=crude, internal_standard="TMB, 100 mol%")
    assert answer.nmr_yields == pytest.approx({BIARYL: 0.8}, abs=0.01) and not answer.mixture


def test_a_yield_from_a_trace_with_a_standard_of_one_line(ask):
    parts = [(integrated((BIARYL_NMR, 1)), 0.37), (integrated(([(4.93, 2, "s")], 1)), 0.5)]
    answer = ask(SUZUKI, nmr=drawn(parts, Random(0)), internal_standard="0.5 eq. of CH2Br2")
    assert answer.nmr_yields == pytest.approx({BIARYL: 0.37}, abs=0.02)


@pytest.mark.parametrize(
    ("standard", "message"),
    [
        ("CH2Br2", "with its amount"),
        ("CH2Br2 (17 mg)", "with its amount"),
        ("CH2Br2 (-1 equiv)", "with its amount"),
        ("CH2Br2, mesitylene (1 equiv)", "one internal standard"),
        ("CH2Br2 (0 equiv)", "above 0"),
        ("CH2Br2 (1 equiv)", "no signal near 4.9"),
        ("water (1 equiv)", "cannot be an internal standard"),
    ],
)
def test_a_standard_that_cannot_be_used_is_refused(ask, standard, message):
    with pytest.raises(UserError, match=message):
        ask(SUZUKI, nmr=integrated((BIARYL_NMR, 1)), internal_standard=standard)


@pytest.mark.parametrize("as_trace", [False, True])
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("diethyl ether", [(3.48, 4, "q"), (1.21, 6, "t")]),
        ("THF", [(3.75, 4, "m"), (1.85, 4, "m")]),
        ("hexane", [(1.27, 8, "m"), (0.88, 6, "t")]),
    ],
)
def test_a_work_up_solvent_is_named_and_makes_no_mixture(ask, name, lines, as_trace):
    spectrum = integrated((BIARYL_NMR, 1), (lines, 0.4))
    answer = ask(SUZUKI, nmr=drawn([(spectrum, 1)], Random(0)) if as_trace else spectrum)
    assert answer.candidates[0].smiles == BIARYL and answer.candidates[0].probability > 0.8 and not answer.mixture
    assert name in " ".join(answer.notes)


def test_whole_protons_where_a_solvent_would_be_are_the_compounds(ask):
    spectrum = "7.35-7.25 (m, 5H), 4.50 (s, 2H), 3.49 (q, J = 7 Hz, 2H), 1.22 (t, J = 7 Hz, 3H)"
    answer = ask("OCc1ccccc1.CCI", nmr=spectrum)
    assert answer.candidates[0].smiles == "CCOCc1ccccc1" and "ether" not in " ".join(answer.notes)


def test_a_product_whose_hrms_is_wrong_is_not_its_two_starting_materials(ask):
    listing = ", ".join(f"{ppm} ({shape}, {count}H)" for ppm, count, shape in BIARYL_NMR)
    hrms = "HRMS (ESI) m/z: [M+H]+ calcd for C20H20NO3 322.1438; found 322.1440."
    assert not ask(SUZUKI, text=f"1H NMR (CDCl3) δ {listing}. 13C NMR δ 20.1, 30.2. {hrms}").mixture
