from contextlib import suppress
from itertools import cycle, pairwise

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmmt.files.errors import UserError
from dmmt.yields.experiments import experiments_of
from dmmt.yields.sheet import Sheet, read_sheet
from dmmt.yields.values import UNITS, Quantity, converted, outcome
from tests.helpers import SHARED, needs_data
from tests.yields.screens import HEADER, screen, write

ROWS = screen()[:60]


def read(path, target="yield", **options):
    return experiments_of(read_sheet(path, [target], options.pop("sheet", None)), target, **options)


def assert_alike(found, clean):
    assert found.rows == clean.rows and found.values == pytest.approx(clean.values) and not found.skipped


def test_ids_and_other_outcomes_are_never_features(tmp_path):
    found = read(path := write(tmp_path / "t.csv", ROWS))
    kinds = {column.name: column.kind for column in found.schema.columns}
    assert kinds == {"ligand": "molecule", "halide": "molecule", "solvent": "name", "temperature": "number"}
    assert set(found.schema.ignored) == {"entry", "conversion"}
    assert set(read(write(path, ROWS, ["q", *HEADER[1:5], "HPLC", "yield"])).schema.ignored) == {"q", "HPLC"}
    assert [column.name for column in read(path, use=["hplc"], ignore=["Solvent"]).schema.columns][-2:] == [
        "temperature",
        "HPLC",
    ]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: (
            "\ufeffScreen 4, yield by HPLC\r\n\r\n" + text.replace("\n", "\r\n\r\n").replace("yield", " YIELD ")
        ),
        lambda text: text.replace(",", "\t").replace("\n", "%\n").replace("yield%", "yield"),
        lambda text: text.replace("None", "").replace("toluene", "Toluene ", 3).replace("CP(C)C", "P(C)(C)C", 2),
        lambda text: text.replace(",25,", ",25 °C,").replace(",100,", ",100°C,"),
    ],
)
def test_saved_variants_read_alike(saved, tmp_path):
    clean = read(path := write(tmp_path / "été 1.csv", ROWS))
    path.write_text(saved(path.read_text()), newline="")
    assert_alike(read(path), clean)


def test_a_workbook_with_a_title_merged_cells_and_percent_formats(tmp_path):
    rows, book = sorted(ROWS, key=lambda row: row[1]), openpyxl.Workbook()
    page = book.create_sheet("Screen")
    for row in (["Ligand screen"], [], HEADER, *([*row[:-1], row[-1] / 100] for row in rows)):
        page.append(row)
    for cell in page["G"][3:]:
        cell.number_format = "0.0%"
    page.merge_cells("A1:G1")
    page.merge_cells(f"B4:B{3 + sum(row[1] == rows[0][1] for row in rows)}")
    book.save(tmp_path / "t.xlsx")
    for sheet in (None, "screen"):
        assert_alike(read(tmp_path / "t.xlsx", sheet=sheet), read(write(tmp_path / "t.csv", rows)))
    with pytest.raises(UserError, match="its sheets are Sheet, Screen"):
        read(tmp_path / "t.xlsx", sheet="other")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("85%", 85),
        ("85,5", 85.5),
        ("n.d.", 0),
        ("NR", 0),
        ("trace", 1),
        ("<5", 2.5),
        (">95%", 97.5),
        ("quant.", 100),
        ("72 ± 3", 72),
        ("−1.5", -1.5),
    ],
)
def test_outcomes_as_chemists_write_them(text, value):
    assert outcome(text, 100) == value


def test_a_bad_row_is_reported_and_an_ambiguous_column_refused():
    rows = [list(row) for row in ROWS]
    rows[3][-1], rows[5][-1] = "see notes", ""
    found = experiments_of(Sheet.of(HEADER, rows), "yield")
    assert (len(found.rows), len(found.untried)) == (58, 1) and "line 5: 'see notes'" in found.skipped[0]
    rows[3][-1] = "1,250"
    with pytest.raises(UserError, match="decimal or thousands"):
        experiments_of(Sheet.of(HEADER, rows), "yield")


def with_column(name, cells, rows=ROWS):
    """The screen with one more column, as read."""
    return experiments_of(Sheet.of([*HEADER, name], [[*row, cell] for row, cell in zip(rows, cycle(cells))]), "yield")


@pytest.mark.parametrize(
    ("name", "cells", "is_factor"),
    [
        ("Pd source", ["Pd(OAc)2", "Pd2dba3", "PdCl2"], True),
        ("Source", ["Strem", "Aldrich"], True),
        ("Ref electrode", ["SCE", "Ag/AgCl"], True),
        ("Electrode area", [1, 2, 4], True),
        ("ee", [90, 95, 99], False),
        ("Result", ["good", "bad"], False),
        ("Peak area", range(1000, 7000, 100), False),
        ("Notes", ["", "", "", "black tar"], False),
        ("priority", [-1, 0, 1], False),
        ("Sample", [f"AB-{number}" for number in range(60)], False),
    ],
)
def test_a_few_values_that_repeat_make_a_factor(name, cells, is_factor):
    assert (name not in with_column(name, cells).schema.ignored) == is_factor


def test_a_column_that_is_missing_where_the_target_is_is_an_outcome():
    rows = [[*row[:-1], row[-1] if number % 3 else "PENDING"] for number, row in enumerate(ROWS)]
    found = with_column("grade", ["PENDING", 1, 2], rows)
    assert "grade" in found.schema.ignored and (len(found.rows), len(found.untried), found.skipped) == (40, 20, [])


@pytest.mark.parametrize(
    ("name", "cells", "levels"),
    [
        ("Time (min)", ["80", "80 min", "2 h"], [80, 80, 120]),
        ("time_h", ["2", "30 min", "1 d"], [2, 0.5, 24]),
        ("Time", ["30 min", "90 min", "2 h"], [30, 90, 120]),
        ("Time", ["12", "16 h", "24"], [12, 16, 24]),
        ("Bath [K]", ["300", "rt", "50 °C"], [300, 296.15, 323.15]),
        ("Conc / mM", ["50", "0.1 M", "20 mM"], [50, 100, 20]),
        ("Additive", ["LiCl", "", "", "", "ZnCl2 ", "", ""], ["licl", "none", "none", "none", "zncl2"]),
        ("Partner", ["1a", "2a", "3a"], ["1a", "2a", "3a"]),
    ],
)
def test_cells_are_read_in_the_columns_unit_and_never_filled(name, cells, levels):
    assert [row[-1] for row in with_column(name, cells).rows[: len(levels)]] == levels


@pytest.mark.parametrize("cells", [["30", "60", "2 h"], ["30", "30 min", "2 h"]])
def test_a_bare_time_of_doubtful_unit_is_refused(cells):
    with pytest.raises(UserError, match="30 has no unit"):
        with_column("Time", cells)


@pytest.mark.parametrize("slip", ["reflux", "#DIV/0!", "2 h"])
def test_one_word_among_numbers_costs_its_row_alone(slip):
    rows = [list(row) for row in ROWS]
    rows[0][4], rows[1][4], rows[7][4] = f"{rows[0][4]} °C", f"{rows[1][4]} °C", slip
    found = experiments_of(Sheet.of(HEADER, rows), "yield")
    assert [row[-1] for row in found.rows] == [row[4] for row in ROWS[:7] + ROWS[8:]]
    assert len(found.skipped) == 1 and "line 9" in found.skipped[0] and slip in found.skipped[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["Average", "", "", "", 61.7, 30, 29],
        ["", "", "", "", "", "Total:", 1356],
        ["", "Mean yield", "", "", "", "#DIV/0!", 29],
        ["", "", "", "THF Total", "", "", 410],
        ["", "Yields by HPLC against an internal standard", "", "", "", "", ""],
        [61, "", "", "", "", "", ""],
        ["Max", "", "", "", "", "", 95],
        ["", "", "", "", "", "", 1356],
    ],
)
def test_a_row_that_is_no_experiment_is_named_and_left_out(cells, tmp_path):
    found, clean = read(write(tmp_path / "t.csv", [*ROWS, cells])), read(write(tmp_path / "t.csv", ROWS))
    assert found.rows == clean.rows and len(found.skipped) == 1 and "line 62" in found.skipped[0]


def test_filling_down_is_on_request_and_is_hinted_at():
    rows = sorted(ROWS, key=lambda row: row[3])
    merged = [[*row[:3], "" if above[3] == row[3] else row[3], *row[4:]] for above, row in pairwise([HEADER, *rows])]
    sheet = Sheet.of(HEADER, merged)
    assert "--fill-down" in experiments_of(sheet, "yield").schema.notes[0]
    assert_alike(
        experiments_of(sheet.filled_down(["Solvent"]), "yield"), experiments_of(Sheet.of(HEADER, rows), "yield")
    )


@given(st.floats(0.001, 1000), st.sampled_from(list(UNITS)), st.sampled_from(list(UNITS)))
def test_units_convert_there_and_back(value, given, wanted):
    there = converted(Quantity(value, given), wanted)
    assert (there is None) == (UNITS[given].measures != UNITS[wanted].measures)
    assert there is None or converted(Quantity(there, wanted), given) == pytest.approx(value, abs=1e-6)


def test_full_width_digits_are_numbers():
    assert outcome("７２．５％", 100) == 72.5


def test_plate_grids(tmp_path):
    def grid(title, cell):
        return [
            [title],
            ["", *range(1, 13)],
            *([letter, *(cell(at, n) for n in range(12))] for at, letter in enumerate("ABCDEFGH")),
            [],
        ]

    yields = grid("Yield", lambda row, column: 10 * row + column)
    alone = read(write(tmp_path / "p.csv", yields, ["Plate 7"]))
    assert (len(alone.rows), alone.rows[13], alone.values[13]) == (96, ["b", "column 2"], 11)
    named = read(
        write(tmp_path / "p.csv", grid("Base", lambda row, column: f"base {(row + column) % 3}") + yields, [""])
    )
    assert named.rows[13][-1] == "base 2" and np.array_equal(named.values, alone.values)


@given(st.lists(st.text(alphabet="01.,<>%-eC( nd", max_size=6), min_size=4, max_size=4))
def test_any_cells_give_experiments_or_a_message(cells):
    with suppress(UserError):
        found = experiments_of(Sheet.of(HEADER[3:], [row[3:] for row in ROWS[:10]] + [cells]), "yield")
        assert np.isfinite(found.values).all()


@needs_data
@pytest.mark.parametrize(
    ("name", "target", "rows", "columns"),
    [
        ("aap9112_Data_File_S1.xlsx", "Product_Yield_PCT_Area_UV", 5760, 6),
        ("shields_direct_arylation.csv", "yield", 1728, 5),
        ("az_eln_buchwald_ord.pb.gz", "yield", 750, 2),
    ],
)
def test_tables_as_their_owners_saved_them(name, target, rows, columns):
    found = read(SHARED / "data/yields" / name, target)
    assert (len(found.rows), len(found.schema.columns)) == (rows, columns)
