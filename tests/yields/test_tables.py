from contextlib import suppress

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dmmt.files.errors import UserError
from dmmt.yields.experiments import experiments_of
from dmmt.yields.sheet import Sheet, read_sheet
from dmmt.yields.values import outcome
from tests.helpers import SHARED, needs_data
from tests.yields.screens import HEADER, screen, write

ROWS = screen()[:60]


def read(path, target="yield", **options):
    return experiments_of(read_sheet(path, [target], options.pop("sheet", None)), target, **options)


def assert_alike(found, clean):
    assert found.rows == clean.rows and found.values == pytest.approx(clean.values) and not found.skipped


def test_ids_and_other_outcomes_are_never_features(tmp_path):
    found = read(path := write(tmp_path / "t.csv", ROWS))
    kinds = {own.name: own.kind for own in found.schema.columns}
    assert kinds == {"ligand": "molecule", "halide": "molecule", "solvent": "name", "temperature": "number"}
    assert set(found.schema.ignored) == {"entry", "conversion"}
    assert set(read(write(path, ROWS, ["q", *HEADER[1:5], "HPLC", "yield"])).schema.ignored) == {"q", "HPLC"}
    assert [own.name for own in read(path, use=["hplc"], ignore=["Solvent"]).schema.columns][-2:] == [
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
