import gzip
import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmmt.files.errors import UserError
from dmmt.spectra import ms, nmr
from dmmt.spectra.readers import interpreted, read_spectrum, read_spectrum_file
from dmmt.spectra.readers.asdf import decode_ordinates
from dmmt.spectra.readers.columns import read_columns
from dmmt.spectra.readers.jcamp import read_jcamp
from tests.helpers import SHARED, needs_data
from tests.spectra.made_up import JCAMP

FORMATS = SHARED / "data/spectra/formats"


def spectra_of(jcamp):
    return interpreted(read_jcamp(jcamp.splitlines()))


def squeezed(value, positive, negative):
    digits = str(abs(value))
    return (negative[int(digits[0]) - 1] if value < 0 else positive[int(digits[0])]) + digits[1:]


def difdup_line(values):
    steps, words = np.diff(values).tolist(), [squeezed(values[0], "@ABCDEFGHI", "abcdefghi")]
    while steps:
        run = next((index for index, step in enumerate(steps) if step != steps[0]), len(steps))
        words += [squeezed(steps[0], "%JKLMNOPQR", "jklmnopqr"), squeezed(run, " STUVWXYZs", "") if run > 1 else ""]
        steps = steps[run:]
    return "1" + "".join(words)


@given(st.lists(st.sampled_from([0, 0, 0, 0, 5, -57, 1234]), min_size=2, max_size=80), st.integers(2, 30))
def test_compressed_tables_round_trip(steps, per_line):
    values = np.cumsum(steps).tolist()
    lines = [difdup_line(values[start : start + per_line + 1]) for start in range(0, len(values), per_line)]
    assert decode_ordinates(list(enumerate(lines))).tolist() == values


@pytest.mark.parametrize("count", ["NPOINTS=4", "NPOINTS=5\n##DELTAX=2.5", "NPOINTS=5"])
def test_units_gaps_and_order(count):
    (spectrum,) = spectra_of(JCAMP.replace("NPOINTS=4", count))
    assert spectrum.x.tolist() == [1000, 2000, 4000]
    assert spectrum.y == pytest.approx([2, 1, 0])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("LASTX=10\n##NPOINTS=4", "LASTX=12.5\n##NPOINTS=5", "declares 5 points but holds 4"),
        ("2.5 1000 100 $$ a comment\n7.5 ? 10", "2.5AJ\n7.5CJJ", "check value"),
        ("7.5 ? 10", "7.5 As9999999999", "more than"),
        ("TRANSMITTANCE", "ARBITRARY UNITS", "absorbance or transmittance"),
        ("INFRARED SPECTRUM", "UV/VIS SPECTRUM", "UV/VIS"),
        ("INFRARED SPECTRUM", "nD NMR SPECTRUM", "2D"),
        ("INFRARED SPECTRUM", "NMR SPECTRUM\n##.OBSERVE NUCLEUS=^19F", "19F"),
    ],
)
def test_damage_is_named(old, new, cause):
    with pytest.raises(UserError, match=cause):
        spectra_of(JCAMP.replace(old, new))


@given(st.integers(0, len(JCAMP)), st.integers(0, 12), st.text(alphabet="0129.,+-?@AEeJjSs%#=\n ()XY", max_size=10))
def test_a_mutated_file_gives_a_spectrum_or_a_message(at, cut, text):
    with suppress(UserError):
        spectrum = spectra_of(JCAMP[:at] + text + JCAMP[at + cut :])[0]
        assert np.isfinite(spectrum.y).all() and (np.diff(spectrum.x) >= 0).all()


@given(st.text(alphabet="017.,;:()-Hdms J=/x\0", max_size=40), st.sampled_from(["ir", "nmr", "c13", "ms"]))
def test_any_typed_text_gives_a_spectrum_or_a_message(text, kind):
    with suppress(UserError):
        assert read_spectrum(text, kind).column == kind


@pytest.mark.parametrize(
    "text",
    [
        "1H NMR (400 MHz, CDCl3) δ 7.26 (d, J = 8.0 Hz, 2H), 3.10–3.00 (m, 1H), 1.20 (br s, 3H).",
        "7.26 (2H, d, J=8 Hz); 3.00-3.10 (1H, m, CH(OH)); 1.2 (3 H, bs)",
        "δ 7,26 (d, J = 8,0 Hz, 2H), 3,05 (m, 1H), 1,20 (br. s., 3H)",
    ],
)
def test_proton_lists(text):
    spectrum = read_spectrum(text)
    assert spectrum.x == pytest.approx([1.2, 3.05, 7.26])
    assert spectrum.y.tolist() == [3, 1, 2]
    assert [list(nmr.MULTIPLETS)[index] for index in spectrum.multiplets] == ["br s", "m", "d"]
    assert spectrum.coupling_hz.tolist() == [0, 0, 8]


@pytest.mark.parametrize(
    "text",
    [
        "43:100 58:27",
        "43 100; 58 27",
        "MS (EI) m/z (%): 58 (27, M+), 43 (100)",
        "43: 100, 58: 27",
        "ESI+ 43:100 58:27",
        "MS m/z (relative intensity) 58 (27), 43 (100)",
    ],
)
def test_mass_peaks(text):
    spectrum = read_spectrum(text, "ms")
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == ([43, 58], [100, 27])


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("7.31-–7.21 (m, 5H)", "7.31-7.21 (m, 5H)"),
        ("7.31˜7.21 (m, 5H)", "7.31-7.21 (m, 5H)"),
        ("7.317.21 (m, 5H)", "7.31-7.21 (m, 5H)"),
        ("7.31-21 (m, 5H)", "7.31-7.21 (m, 5H)"),
        ("731-7.21 (m, 5H)", "7.31-7.21 (m, 5H)"),
        ("10. 4 (s, lH)", "10.4 (s, 1H)"),
        ("7.46 d, J) 8.1 Hz, 2H)", "7.46 (d, J = 8.1 Hz, 2H)"),
        ("7.46 (2H, d, J=8.1 Hz", "7.46 (d, J = 8.1 Hz, 2H)"),
        ("7.46 (br d, 2, J = 8.1 Hz)", "7.46 (d, J = 8.1 Hz, 2H)"),
        ("1.50 (d) 3H", "1.50 (d, 3H)"),
        ("4.60 (dd, 3/4H)", "4.60 (dd, 0.75H)"),
        ("3.80 (s, 2 × 3H)", "3.80 (s, 6H)"),
        ("3.80 (s, 3H x 2)", "3.80 (s, 6H)"),
        ("4.60 (m, 1½H)", "4.60 (m, 1.5H)"),
        ("4.60 (m, 0,5H)", "4.60 (m, 0.5H)"),
        ("7.30 (m, 8H aromatic + 1H vinyl)", "7.30 (m, 9H)"),
        ("7.30 (m, 2H, CH2; 1H, OH)", "7.30 (m, 3H)"),
        ("7.30 (d, 2H, 3H and 5H)", "7.30 (d, 2H)"),
        ("7.30 (s, 1H, 1H-indole)", "7.30 (s, 1H)"),
        ("1.30 (m, 1OH)", "1.30 (m, 10H)"),
        ("1.30 (s, 1OH)", "1.30 (s, 1H)"),
        ("l.25 (m, I2H)", "1.25 (m, 12H)"),
        ("1 .25 (m, 1lH)", "1.25 (m, 11H)"),
        ("-0.1--0.2 (m, 2H)", "-0.2 to -0.1 (m, 2H)"),
    ],
)
def test_slips_with_one_reading_are_mended(typed, meant):
    first, second = (read_spectrum(f"1H NMR δ 9.90 (s, 1H), {text}, 2.10 (s, 3H)") for text in (typed, meant))
    assert first.to_dict() == second.to_dict()


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("127 (s, 1H)", "127"),
        ("1.0-1.7 (1 1H, m)", "gap"),
        ("(s, 1H)", "no shift"),
        ("x.25 (s, 3H)", "no shift"),
        ("1.30 (m, 2OH)", "hydroxyls or 20H"),
        ("4.6 (1H; 4.7 (complex, 2H)", "4.6"),
    ],
)
def test_other_slips_are_named(typed, cause):
    with pytest.raises(UserError, match=cause):
        read_spectrum(f"1H NMR δ 9.90 (s, 1H), {typed}, 2.10 (s, 3H)")


def test_of_two_lists_the_first_is_read_and_that_is_said(capsys):
    assert read_spectrum("Rf 0.39 (EtOAc). 1H NMR δ 7.30 (m, 5H). 1H NMR (CD3OD) δ 7.35 (m, 5H)").x.tolist() == [7.3]
    assert "two 1H lists" in capsys.readouterr().err


@pytest.mark.parametrize("description", ["m", "d, J = 8.0 Hz", "dd, J = 8.0, 2.1 Hz, ArH", "s, OCH3"])
def test_a_signal_may_have_no_count(description):
    assert read_spectrum(f"7.2 (s, 1H), 3.1 ({description})").y.tolist() == [0, 1]


@pytest.mark.parametrize("description", ["s, 3II", "m, H", "d, J = 8, 2"])
def test_a_count_with_a_slip_is_not_taken_for_none(description):
    with pytest.raises(UserError, match="no proton count"):
        read_spectrum(f"7.2 (s, 1H), 3.1 ({description})")


@pytest.mark.parametrize(
    ("text", "kind"),
    [("7.2 (s, 1H), 3.1, 2.0 (s, 3H)", "nmr"), ("43 58 71 86", "ms"), ("43, 58", "ms")],
)
def test_unclear_peaks_are_refused(text, kind):
    with pytest.raises(UserError):
        read_spectrum(text, kind)


@needs_data
def test_three_encodings_of_one_spectrum_agree():
    names = ["ir_affn_absorbance_indene.jdx", "ir_difdup_transmittance_indene.jdx", "ir_affn_2column_indene.jdx"]
    grid = np.arange(600, 3800)
    curves = [
        np.interp(grid, found.x, found.y) for found in (read_spectrum_file(FORMATS / name, "ir") for name in names)
    ]
    assert np.corrcoef(curves).min() > 0.95


@needs_data
@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("nmr_bruker_ntuples_aspirin.dx", 2.2, 2.4),
        ("nmr_difdup_o-dichlorobenzene.jdx", -0.02, 0.02),
        ("nmr_link_acd_ethanol.jdx", 1.1, 1.4),
    ],
)
def test_instrument_files_put_the_tallest_signal_where_it_belongs(name, low, high):
    spectrum = read_spectrum_file(FORMATS / name, "nmr")
    assert low < spectrum.x[spectrum.y.argmax()] < high


@needs_data
def test_the_wrong_kind_is_refused():
    assert ms.by_nominal_mass(read_spectrum_file(FORMATS / "ms_peaktable_eugenol.jdx", "ms")).argmax() == 164
    with pytest.raises(UserError, match="is EI-MS, given as IR"):
        read_spectrum_file(FORMATS / "ms_peaktable_eugenol.jdx", "ir")


@needs_data
def test_published_proton_lists_sum_to_their_stated_count():
    with gzip.open(SHARED / "data/spectra/h1_typed_with_reactions.jsonl.gz") as file:
        records = [record for record in map(json.loads, file) if record["H_count_ok"]]
    read = []
    for record in records:
        with suppress(UserError):
            read.append(read_spectrum(record["h1_text"]).y.sum() == record["H_listed"])
    assert len(read) > 0.95 * len(records)  # the rest have typing errors or signals with no integral
    assert np.mean(read) > 0.99


@pytest.mark.parametrize("row", ["{x:.4f},{y:.3e}", "{x:.4f}\t{y:.3f}\r", "{x:.4f};{y:.3f}", '"{x:.4f}","{y:.3f}"'])
@pytest.mark.parametrize("decimal_comma", [False, True])
def test_long_columns_read_as_short_ones_do(row, decimal_comma):
    x, y = np.linspace(-1, 11, 5000).round(4), np.arange(5000) % 7 / 4
    lines = [row.format(x=a, y=b) for a, b in zip(x, y, strict=True)]
    if decimal_comma and "}," not in row:
        lines = [line.replace(".", ",") for line in lines]
    found = read_columns(["ppm intensity", *lines[:2500], "", *lines[2500:], "end of data"])
    assert (found.x.tolist(), found.y.tolist()) == (x.tolist(), y.tolist())
    with pytest.raises(UserError, match="line 3002 is not two numbers"):
        read_columns(["ppm intensity", *lines[:3000], "overflow", *lines[3000:]])
    with pytest.raises(UserError, match="3 columns"):
        read_columns([*lines[:3072], "1 2 3"])
