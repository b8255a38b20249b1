import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pats_protocol.errors import BadArgument
from patsd.library import Library
from patsd.library.formats.csv_reader import parse_table
from patsd.library.formats.csv_writer import iter_csv_chunks, write_table
from patsd.library.metadata.tags import sanitize_text
from tests.harness.synthetic_library import build_synthetic_library

CELLS = [
    ["uri", "title", "artist", "year", "tempo", "ensemble_size", "rating", "mood"],
    ["a/1.mp3", "Jóga; live", "Björk", "1997", "120.5", "3", "0.125", "calm; Blue"],
    ["a/2.mp3", "1979", "311", "", "98", "", "1.250", "blue"],
]
EXPECTED_ROWS = {
    "a/1.mp3": {"title": ("Jóga; live",), "artist": ("Björk",), "year": 1997, "tempo": 120.5, "ensemble_size": 3}
    | {"rating": 0.125, "mood": ("calm", "Blue")},
    "a/2.mp3": {"title": ("1979",), "artist": ("311",), "tempo": 98, "rating": 1.25, "mood": ("Blue",)},
}


def format_csv(rows=CELLS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def parse_rows(table, encoding=None):
    return dict(
        Library.from_columns(
            *parse_table(io.BytesIO(table.encode() if isinstance(table, str) else table), encoding)
        ).iter_rows()
    )


DECIMAL_COMMA_CELLS = [[cell.replace(".", ",") if cell[:1].isdigit() else cell for cell in row] for row in CELLS]
TABLE_VARIANTS = {
    "clean": format_csv(),
    "tabs": format_csv(delimiter="\t"),
    "semicolons and decimal commas": format_csv(DECIMAL_COMMA_CELLS, delimiter=";"),
    "quoted decimal commas": format_csv(DECIMAL_COMMA_CELLS),
    "byte-order mark": format_csv().encode("utf-8-sig"),
    "Unicode text": format_csv(delimiter="\t").encode("utf-16"),
    "Windows": format_csv().encode("cp1252"),
    "old line ends": format_csv(lineterminator="\r"),
    "headings": format_csv(
        [[" URI", "Title ", "ARTIST", "Year", "Tempo", "Ensemble Size", "Rating", "Mood"], *CELLS[1:]]
    ),
    "empty rows and columns": format_csv([[*CELLS[0], ""], [], [*CELLS[1], ""], [""] * 9, [" "], CELLS[2]]),
    "a title": "sep=,\nMy songs; by uri and title\n\n" + format_csv(),
    "a date": format_csv().replace("1997", "22/09/1997"),
    "aliases": format_csv().replace("year", "Date").replace("tempo", "BPM"),
    "a unit": format_csv().replace("98", "98 BPM"),
    "a row twice": format_csv([*CELLS, CELLS[1]]),
    "columns reversed": format_csv([row[::-1] for row in CELLS]),
}


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_spreadsheet_variants_yield_the_same_rows(variant):
    assert parse_rows(TABLE_VARIANTS[variant]) == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("duration", "3:24", 204),
        ("duration", "1:02:03", 3723),
        ("duration", '"1,234.5"', 1234.5),
        ("tempo", '"120,125"', 120.125),
        ("tempo", "#N/A", None),
        ("year", "0", None),
        ("year", "1971.0", 1971),
        ("custom", "−3e2", -300),
        ("custom", "53%", 0.53),
        ("custom", "1 234", 1234),
        ("custom", "1e99", None),
        ("custom", "1_000", ("1_000",)),
        ("custom", "nan", ("nan",)),
        ("custom", "1; 2", ("1", "2")),
        ("tempo", "0", None),
        ("duration", "00:03:00", 180),
        ("custom", "1234567", 1234567),
        ("custom", "0.30000000000000004", 0.3),
        *(
            ("custom", text, (text,))
            for text in ("007", "20240317", "20 240 317", "4006381333931", "12E3", "1234567.89")
        ),
    ],
)
def test_cell_formats(column, cell, value):
    assert parse_rows(f"uri,{column}\na,{cell}\n")["a"].get(column) == value


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "empty"),
        ("title,artist\na,b\n", "column `uri`"),
        ("uri,Year,year\n", "row 1: there are two columns `year`"),
        ("uri,,b\na,1,2\n", "column 2 has values but no name"),
        ("Songs\nuri,title\na,Hello, Dolly\n", "row 3 has more cells"),
        ("uri,title\n,x\n", "row 2 has no uri"),
        ("uri,title\na,x\n\na,y\n", "rows 2 and 4 have conflicting values"),
        ('uri,title\na,"open\nb,y\n', "row 2: a quotation mark"),
        ("uri,tempo\na,1\nb,fast\n", "row 3, column `tempo`: 'fast' is not a number"),
        ("uri,year\na,1999\nb,9999\n", "row 3, column `year`: 9999 is not from 1000 to 2099"),
        ("uri,bpm\na,-5\n", "row 2, column `tempo`: -5 is not from 20 to 500"),
        ("uri,duration\na,03:20:00\nb,\n", "row 2, column `duration`.*write 200 for 3:20 minutes"),
        ("uri,year\na,03/02/71\n", "row 2, column `year`.*four digits"),
        ("uri;plays\na;12\nb;1,234\n", "row 3, column `plays`.*thousands or a fraction"),
        ("uri;plays;tempo\na;1.234;99,5\n", "row 2, column `plays`.*thousands or a fraction"),
        ("uri,tempo\na,1\nTotal,1\n", "row 3 looks like a row of totals"),
        ("uri," + ",".join(f"c{n}" for n in range(2000)), "2000 columns at most"),
        ("PK\3\4 a workbook", "save the sheet as CSV"),
    ],
    ids=lambda text: text[:30],
)
def test_ambiguous_table_is_rejected_with_the_cause(table, message):
    with pytest.raises(BadArgument, match=message):
        parse_rows(table)


def test_comma_groups_thousands_if_the_table_has_decimal_points():
    assert parse_rows('uri,plays,stars\na,"1,250",4.5\n') == {"a": {"plays": 1250, "stars": 4.5}}


def test_encoding_detection_and_override():
    ascii_table = "uri,title\n" + "".join(f"{n}.mp3,Song {n}\n" for n in range(3000))
    for title, encoding in [("Björk", "cp1252"), ("Café", "cp1252"), ("汗痘籍览", "utf-8"), ("♥♥♥ÿ", "utf-8")]:
        assert parse_rows(f"{ascii_table}x,{title}\n{ascii_table[10:]}".encode(encoding))["x"] == {"title": (title,)}
    assert parse_rows("uri,title\nx,Dvořák\n".encode("mac-latin2"), "mac-latin2")["x"] == {"title": ("Dvořák",)}
    with pytest.raises(BadArgument, match="encoding 'klingon'"):
        parse_rows("uri\n", "klingon")
    with pytest.raises(BadArgument, match="name another with --encoding"):
        parse_rows("uri\né".encode("cp1252"), "utf-8")


def test_limits_and_missing_files(tmp_path):
    with pytest.raises(BadArgument, match="10 cells at most"):
        parse_table(io.BytesIO(format_csv().encode()), max_cells=10)
    with pytest.raises(BadArgument, match=r"cannot read .*No such file"):
        Library.from_csv(tmp_path / "none.csv")


@pytest.mark.parametrize(
    ("encoding", "titles"),
    [
        ("cp1252", "La bohème"),
        ("cp1251", "Кино,Группа крови,Машина времени"),
        ("cp1252", "Mylène Farmer,Édith Piaf,Françoise Hardy"),
        ("cp1253", "Μίκης Θεοδωράκης,Μάνος Χατζιδάκις"),
        ("cp1252", "Sigur Rós,Með suð í eyrum,Þú ert jörðin"),
        ("cp932", "東京事変,坂本龍一,はっぴいえんど"),
        ("cp949", "방탄소년단,봄날,아이유"),
        ("gb18030", "王菲,月亮代表我的心,邓丽君,一无所有"),
    ],
)
def test_code_page_is_detected(encoding, titles):
    table = format_csv([("uri", "title"), *enumerate(titles.split(","))]).encode(encoding)
    assert [row["title"][0] for row in parse_rows(table).values()] == titles.split(",")


@pytest.mark.parametrize(
    ("encoding", "title"), [("utf-16", "Björk"), ("utf-16-le", "東京事変"), ("cp1252", "Niño"), ("cp1252", "Don’t")]
)
def test_large_table_with_one_non_ascii_title(encoding, title):
    table = "uri,title\n" + "".join(f"{n},{'a' * 290}\n" for n in range(1000)) + f"x,{title}\n"
    assert parse_rows(table.encode(encoding))["x"] == {"title": (title,)}


def test_library_round_trip(tmp_path):
    library = build_synthetic_library(700, seed=3)
    write_table(tmp_path / "songs.csv", library.iter_rows())
    assert list(Library.from_csv(tmp_path / "songs.csv").iter_rows()) == list(library.iter_rows())


@given(st.text("=+-@' \",;a1é\t").map(sanitize_text).filter(bool), st.floats(-1e6, 1e6, width=32))
def test_formulas_are_escaped_and_round_trip(text, number):
    library = Library([(f"{text}.mp3", {"title": (text,), "custom": number})])
    table = "".join(iter_csv_chunks(library))
    assert not any(cell[0] in "=+-@" for cell in list(csv.reader(io.StringIO(table)))[1][:2])
    assert parse_rows(table) == dict(library.iter_rows())


def test_failed_write_preserves_the_previous_table(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError("No space left on device")

    write_table(tmp_path / "songs.csv", EXPECTED_ROWS.items())
    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        write_table(tmp_path / "songs.csv", [("other", {})])
    assert [path.name for path in tmp_path.iterdir()] == ["songs.csv"]
    assert dict(Library.from_csv(tmp_path / "songs.csv").iter_rows()) == EXPECTED_ROWS
