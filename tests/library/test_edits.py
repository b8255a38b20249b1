"""Edited values are kept as typed, blanked, or refused with the cause."""

import io

import pytest

from pats_protocol.errors import BadArgument
from patsd.library import Library
from patsd.library.formats.csv_reader import parse_table
from patsd.library.formats.csv_writer import iter_csv_chunks
from patsd.library.merge import merge_columns
from patsd.library.metadata.derived import add_derived_attributes
from patsd.library.metadata.edits import parse_edits, plan_edits

LIBRARY = Library([("a", {"title": ("Tide (Live)",), "composer": ("Wrong",), "year": 1900.0, "shelf": 12.0})])


@pytest.mark.parametrize("name", ["shelf", "new_name"])
@pytest.mark.parametrize(
    "text",
    ["12", "12B", "007", "12E3", "4.5", "1234567", "20240316", "20240317", "4006381333931", "51.5073509", "none"],
)
def test_value_is_kept_as_typed(name, text):
    edited = merge_columns(LIBRARY.index, [LIBRARY, Library([("a", parse_edits(LIBRARY, {name: text}))])])
    assert edited["a"].get_text(name) == text
    table = "".join(iter_csv_chunks(edited))
    assert text in table.splitlines()[1].split(",")
    imported_text = Library.from_columns(*parse_table(io.BytesIO(table.encode())))["a"].get_text(name)
    assert imported_text == text or (text, imported_text) == ("51.5073509", "51.50735")


def test_aliases_choices_and_json_numbers():
    edits = parse_edits(LIBRARY, {"BPM": "98", "date": "1959-08-17", "live": "True", "barcode": 4006381333931.0})
    assert edits == {"tempo": 98, "year": 1959, "live": ("yes",), "barcode": ("4006381333931",)}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"year": "9999"}, "1000 to 2099"),
        ({"year": "59"}, "1000 to 2099"),
        ({"tempo": -5.0}, "20 to 500"),
        ({"tempo": "n/a"}, "leave it empty"),
        ({"duration": "03:20:00"}, "could be hours"),
        ({"live": "maybe"}, "yes or no"),
        ({"genre": ";"}, "has no value"),
        ({"serial": 1e20}, "as a string"),
    ],
)
def test_invalid_value_is_refused(values, cause):
    with pytest.raises(BadArgument, match=cause):
        parse_edits(LIBRARY, values)


def test_empty_value_reverts_an_edit_or_else_blanks():
    stored_row = {}

    def apply_edits(revert=False, **values):
        plan = plan_edits(parse_edits(LIBRARY, values), Library([("a", stored_row)]), revert)
        row = stored_row | plan.changes["a"]
        stored_row.clear()
        stored_row.update({name: value for name, value in row.items() if value is not None})
        song = add_derived_attributes(merge_columns(LIBRARY.index, [LIBRARY, Library([("a", stored_row)])]))["a"]
        return [song.get_text(name) for name in ("composer", "year", "live")]

    assert apply_edits(year="1959") == ["Wrong", "1959", "yes"]
    assert apply_edits(composer="", year="", live=None) == ["", "1900", ""]
    assert apply_edits(composer="", year="") == ["", "", ""]
    assert apply_edits(composer="Right") == ["Right", "", ""]
    assert apply_edits(revert=True, composer="", year="", live="") == ["Wrong", "1900", "yes"]
    assert stored_row == {}
