import json
import tracemalloc
from compression import zstd
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from summarizer import InputError
from summarizer.corpus.fields import Fields
from summarizer.corpus.formats import json as json_format
from summarizer.corpus.reader import FileSplit, check_fields, read_records
from summarizer.io.storage import stat_file
from tests.corpus.helpers import assert_results, read_content

ROWS = [{"id": "a", "body": "One."}, {"id": "b", "body": "Two."}]
TABLES = {
    "records": ROWS,
    "lists": {"id": ["a", "b"], "body": ["One.", "Two."]},
    "columns": {"id": {"0": "a", "1": "b"}, "body": {"1": "Two.", "0": "One."}},
    "index": {"0": ROWS[0], "1": ROWS[1]},
    "keyed by id": {"a": {"body": "One."}, "b": {"body": "Two."}},
    "split": {"columns": ["id", "body"], "index": [0, 1], "data": [["a", "One."], ["b", "Two."]]},
    "table": {"schema": {"fields": [{"name": "id"}]}, "data": ROWS},
    "nested": {"status": "ok", "response": {"docs": ROWS}},
}


@pytest.mark.parametrize("layout", TABLES)
def test_table_layouts_give_the_same_rows(tmp_path, layout):
    records = read_content(tmp_path, "a.json", json.dumps(TABLES[layout], indent=1), text="body")
    assert [(record.id, record.text) for record in records] == [("a", "One."), ("b", "Two.")]


@pytest.mark.parametrize("layout", TABLES)
def test_missing_text_error_lists_a_usable_field(tmp_path, layout):
    (tmp_path / "a.json").write_text(json.dumps(TABLES[layout]))
    with pytest.raises(InputError, match=r"fields are: .*'body'"):
        check_fields([stat_file(str(tmp_path / "a.json"))], Fields())


def test_object_with_a_sentence_list_is_one_document(tmp_path):
    content = {"id": "a", "text": ["One.", "Two."], "comments": [{"text": "Hm."}]}
    [record] = read_content(tmp_path, "a.json", json.dumps(content))
    assert record.text == ["One.", "Two."]


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.json", {"text": ["One.", "Two."]}, "documents or the sentences"),
        ("a.json", {"id": [1, 2, 3], "text": ["One.", "Two."]}, "several documents"),
        ("a.jsonl", {"id": [1, 2], "text": ["One.", "Two."]}, "several documents"),
    ],
)
def test_ambiguous_lists_are_rejected(tmp_path, name, content, reason):
    assert_results(read_content(tmp_path, name, json.dumps(content)), [[reason]])


def test_bad_line_does_not_affect_other_lines(tmp_path):
    content = b'{"text": "a"}\n{"text": \n7\n[1]\n{"b": 1}\n\xff\n{"text": "z"}'
    reasons = ["Not valid JSON", "is a number", "is an array", "No field", "not valid UTF-8"]
    expected = ["a", *([reason] for reason in reasons), "z"]
    assert_results(read_content(tmp_path, "a.jsonl", content), expected)


ELEMENTS = st.integers() | st.floats(allow_nan=False) | st.fixed_dictionaries({"text": st.text()})


@given(st.lists(ELEMENTS), st.integers(2, 40), st.sampled_from([None, 2]))
def test_array_is_parsed_at_any_chunk_size(tmp_path_factory, elements, chunk_size, indent):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(json_format, "_CHUNK_SIZE", chunk_size)
        content = json.dumps(elements, indent=indent)
        records = read_content(tmp_path_factory.getbasetemp(), "array.json", content)
    expected = [item["text"] if isinstance(item, dict) else ["a number"] for item in elements]
    assert_results(records, expected)


def test_array_is_streamed(tmp_path):
    path = tmp_path / "a.json.zst"
    path.write_bytes(zstd.compress(json.dumps([{"text": "a" * 10_000}] * 2000).encode()))
    tracemalloc.start()
    try:
        [last] = islice(read_records([FileSplit(str(path))], Fields()), 1999, None)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (last.row, len(last.text)) == (1999, 10_000)
    assert peak_bytes < 4_000_000
