"""The shared inputs that have each misled a reader, and the makers' own files."""

import re
import shutil

import numpy as np
import pytest

from dmmt.chem.readers import read_records
from dmmt.files.errors import UserError
from dmmt.files.tables import read_table
from dmmt.score.queries import query_from
from dmmt.spectra import read_spectra, read_spectrum
from tests.helpers import SHARED, needs_data, read_csv

pytestmark = needs_data
FILES, VENDORS = SHARED / "cases/files", SHARED / "data/spectra/raw/vendors"
ESTER = {1.20: 3, 3.65: 2, 4.15: 2, 7.45: 5}
MOVED_ESTER = {shift + 0.5: protons for shift, protons in ESTER.items()}


def assert_signals(path, expected, error_ppm=0.015, least_protons=0.0):
    found = read_spectrum(path, "nmr").cleaned()
    kept = found.y > least_protons
    assert found.x[kept] == pytest.approx(list(expected), abs=error_ppm)
    assert found.y[kept] == pytest.approx(list(expected.values()), rel=0.17)  # a broad OH runs highest


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("benchtop_60MHz_ethyl.jdx", {1.22: 3, 2.65: 2, 7.25: 5}),
        ("grease_taken_for_tms.jdx", ESTER),
        ("hz_centred_no_reference.jdx", ESTER),
        ("trace_as_peak_table.jdx", ESTER),
        ("out_of_phase_crash.jdx", ESTER),
        ("link_1h_and_13c.jdx", ESTER),
        ("presat_noesypr1d", ESTER),
        ("bruker_exp/pdata/1", ESTER),
        ("only_pdata2", ESTER),
        ("two_procs", ESTER),
        ("two_procs/pdata/2/1r", MOVED_ESTER),
        ("typed_fraction.txt", {4.6: 0.75, 4.7: 0.25, 7.3: 5}),
        ("typed_two_counts.txt", {2.3: 3, 7.35: 5}),
        ("typed_double_dash.txt", {2.1: 3, 7.27: 5}),
        ("typed_two_lists.txt", {2.1: 3, 7.3: 5}),
        ("typed_bare_counts.txt", {2.1: 3, 7.3: 2}),
    ],
)
def test_proton_spectra(name, expected):
    assert_signals(FILES / name, expected)


@pytest.mark.parametrize(
    ("name", "shapes"),
    [("benchtop_60MHz_ethyl.jdx", "sqt"), ("out_of_phase_crash.jdx", "sqst"), ("typed_broad_doublet.txt", "md")],
)
def test_multiplets(name, shapes):
    assert [signal["multiplet"] for signal in read_spectrum(FILES / name).to_dict()["signals"]] == list(shapes)


def test_an_fid_with_no_reference_is_shown_but_is_no_evidence(capsys):
    found = read_spectrum(FILES / "benchtop_fid.jdx").cleaned()
    assert found.x - found.x[0] == pytest.approx(np.array(list(ESTER)) - 1.2, abs=0.01)
    assert found.y.round().tolist() == list(ESTER.values()) and "no reference" in capsys.readouterr().err
    assert "no reference" in query_from({"reactants": "CCO", "nmr": "benchtop_fid.jdx"}, FILES).error


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("selective_noe.jdx", "selnogp"),
        ("fid_two_columns.csv", r"time \(s\)"),
        ("typed_split_count.txt", "gap"),
        ("typed_no_shift.txt", "no shift"),
    ],
)
def test_refusals(name, cause):
    with pytest.raises(UserError, match=cause):
        read_spectrum(FILES / name, "nmr")


@pytest.mark.parametrize(
    "name",
    ["ir_nanometres.csv", "transmittance_labelled_absorbance.jdx", "npoints_wrong_no_deltax.jdx", "ftir_type.jdx"],
)
def test_infrared_spectra(name):
    bands = [float(words.split()[0]) for words in read_spectrum(FILES / name).peaks_in_words()]
    assert bands == pytest.approx([2984, 1740, 1240, 1048], abs=4)


@pytest.mark.parametrize("name", ["milliseconds.mzML", "run.mzML.gz", "two_times.msp"])
def test_retention_times(name):
    found = read_spectrum(FILES / name, minutes=6.4)
    assert (found.minutes, found.x.tolist()) == (6.4, [43, 91, 108, 150])


def test_mass_records():
    assert [one.title for one in read_spectra(FILES / "no_name_no_count.msp")] == ["A", "B"]
    assert read_spectrum(FILES / "pepmass_decimal_comma.mgf").precursor_mz == 151.0754
    assert read_spectrum(FILES / "negative_mode_plus_in_comment.msp").main_ion() == (147.045, "M-H")
    assert read_spectrum((FILES / "typed_hrms_M.txt").read_text()).main_ion() == (150.0684, "M")


def test_a_time_course_gives_its_last_outcome():
    assert [row.value.percent_yield for row in read_records(FILES / "time_course.pb")] == list(range(60, 88, 3))


@pytest.mark.parametrize("name", ["excel_cp1252.csv", "excel_unicode_text.txt"])
def test_excels_encodings(name):
    assert next(read_table(FILES / name, ["temperature (°c)"])).value == {"temperature (°c)": "80"}


@pytest.mark.parametrize("name", ["one_crashing_row.csv", "dative_salt.csv", "natural_headings.csv"])
def test_every_row_is_scored(name, cli, tmp_path):
    result = cli("score", FILES / name, "--out", tmp_path / "out.csv", "--beam", 1)
    assert result["failed"] == 0 and len(read_csv(tmp_path / "out.csv")) == len(read_csv(FILES / name))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("jeol_resveratrol.jdf", {6.16: 1, 6.45: 2, 6.78: 3, 6.95: 1, 7.35: 2}),
        ("oxford_fid.jdx", {1.28: 3, 1.88: 3, 4.18: 2, 5.84: 1, 6.97: 1}),  # ethyl crotonate
        ("qmagnetics_fid_ibuprofen.jdx", {0.89: 6, 1.49: 3, 1.85: 1, 2.44: 2, 3.70: 1, 7.15: 4, 11.4: 1}),
    ],
)
def test_other_makers_fids(name, expected):
    assert_signals(VENDORS / name, expected, error_ppm=0.11, least_protons=0.5)


def test_a_jeol_carbon_fid_has_rutins_shifts():
    shifts_ppm = read_spectrum(VENDORS / "jeol_13c_rutin.jdf", "c13").cleaned().x
    assert shifts_ppm[[0, -2, -1]] == pytest.approx([17.7, 164.1, 177.4], abs=0.15)


def test_a_varian_folder_has_its_solvent_in_place_however_it_is_named(tmp_path):
    zipped = shutil.make_archive(tmp_path / "z", "zip", VENDORS, "varian.fid")
    for path in (VENDORS / "varian.fid", VENDORS / "varian.fid/fid", zipped):
        found = read_spectrum(path)
        tops = [found.x[near][found.y[near].argmax()] for near in (abs(found.x - ppm) < 0.2 for ppm in (3.31, 4.87))]
        assert (found.solvent, round(found.megahertz), tops) == ("CD3OD", 600, pytest.approx([3.31, 4.87], abs=0.02))


def test_a_magritek_folder_of_a_gel_shows_water():
    found = read_spectrum(VENDORS / "magritek")
    assert (round(found.megahertz), found.x[found.y.argmax()]) == (80, pytest.approx(4.75, abs=0.1))


@pytest.mark.parametrize(
    ("name", "polarity", "minutes", "mz"), [("agilent_lc.D", "?", 1.41, 430.3), ("waters.raw", "+", 1.09, 414.2)]
)
def test_makers_runs(name, polarity, minutes, mz):
    found = read_spectra(VENDORS / name)[0]
    assert (found.kind, found.polarity) == ("soft_ms", polarity)
    assert (found.minutes, found.x[found.y.argmax()]) == pytest.approx((minutes, mz), abs=0.05)


@pytest.mark.parametrize("name", ["varian.fid", "magritek", "agilent_lc.D", "waters.raw"])
def test_a_damaged_folder_gives_a_message(name, tmp_path):
    folder = shutil.copytree(VENDORS / name, tmp_path / name, copy_function=shutil.copyfile)
    max(folder.iterdir(), key=lambda path: path.stat().st_size).write_bytes(b"\x01\x32\0\0 cut short")
    with pytest.raises(UserError, match=re.escape(name)):
        read_spectra(folder)
