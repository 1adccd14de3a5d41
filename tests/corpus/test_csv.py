import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer.corpus import plan
from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.reader import read_records
from tests.corpus.helpers import assert_results, read_content

CASES = {
    "extra empty cell": ("id,text,note\n1,One, two,\n2,b,\n", [["4 cells"], "b"]),
    "missing cell": ("id,title,text,by\n1,a,Jo\n2,t,b,Al\n", [["3 cells"], "b"]),
    "padded header": ('id, text\n1, "One, two."\n2, b\n', ["One, two.", "b"]),
    "space before quote": ('id,text\n1, "One, two."\n2, "b"\n', ["One, two.", "b"]),
    "leading spaces are data": ("id,text\n1,  a\n", ["  a"]),
    "empty rows are numbered": (
        'id,text\n1,a\n,\n\n"",""\n2,b\n,\n,\n',
        ["a", ["empty"], ["empty"], "b"],
    ),
    "one column with empty cells": ('text\na\n""\n\nb\n""\n', ["a", "", "b", ""]),
    "title is a field name": ("Article,,\nid,title,text\n1,t,a\n", ["a"]),
    "bare title is a field name": ("Text\nExported in May\n\nkey;article\n1;a\n", ["a"]),
    "title above one column": ("Article\ntext\na\n", ["a"]),
    "title with a delimiter": ("News, May\nid,text\n1,a\n", ["a"]),
    "title and an unnamed column": ("News,\n,text\n0,a\n", ["a"]),
    "preamble names the id": ("ID,77,\nkey,title,text\n1,t,a\n", ["a"]),
    "value is a field name": (",text\n0,article\n1,b\n", ["article", "b"]),
    "newline in the header": ('key,"Long\nname",text\n1,x,a\n', ["a"]),
    "no header": ("1,news,Rain\n2,article,Snow\n3,news,Fog\n", [["No field"], ["No field"]]),
    "bad rows": (
        'id,text\n1,a\n2,"never closed\n3,b\n4,"c"\n5,caf\udce9\nid,text\n7,z',
        ["a", ["does not pair"], "b", "c", ["not valid UTF-8"], ["repeats the header"], "z"],
    ),
    "quoted tsv": ('id\ttext\n1\t"One.\nItem\tTwo."\n2\tb\n', ["One.\nItem\tTwo.", "b"]),
    "unquoted tsv with numbered rows": (
        'id\ttext\n1\t"We won.\n2\tb\n3\tIt is 15"\n',
        ['"We won.', "b", 'It is 15"'],
    ),
    "unquoted tsv with other quotes": (
        'id\ttext\nx\t"We won.\ny\tIt is 15"\nz\t"Yes," he said.\n',
        ['"We won.', 'It is 15"', '"Yes," he said.'],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_rows_are_read_or_rejected(tmp_path, case):
    content, expected = CASES[case]
    name = "a.tsv" if "tsv" in case else "a.csv"
    records = read_content(tmp_path, name, content.encode(errors="surrogateescape"))
    assert_results(records, expected)


def test_text_field_option_confirms_a_header_with_a_sentence(tmp_path):
    content = "Describe your visit.,text\nfine,a\n"
    with pytest.raises(ValueError, match="looks like data"):
        read_content(tmp_path, "a.csv", content)
    assert_results(read_content(tmp_path, "a.csv", content, text="text"), ["a"])


CELLS = st.text(st.sampled_from('a é,;"\n\r\t\u2028'), max_size=12)


@given(
    st.lists(st.tuples(CELLS.map("x{}".format), CELLS), min_size=1),
    st.sampled_from(",;\t"),
    st.integers(1, 900),
)
def test_csv_writer_output_round_trips(tmp_path_factory, rows, delimiter, unit_bytes):
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("id", "text"), *rows])
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(plan, "MIN_UNIT_BYTES", unit_bytes)
        units = plan.plan_units(find_files([str(path)]), Fields())
    records = [record for unit in units for record in read_records(unit.pieces, Fields())]
    assert [(record.id, record.text) for record in records] == rows
