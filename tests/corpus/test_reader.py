import gzip
import io
import sys
from compression import zstd

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from summarizer import InputError
from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.formats import jsonl, rows
from summarizer.corpus.options import InputOptions
from summarizer.corpus.reader import check_fields
from summarizer.io import storage
from tests.corpus.helpers import assert_results, read_content, read_input


def test_story_has_its_highlights(tmp_path):
    content = "The mill shut.\n\n@highlight\n\nMill shut\n\n@highlight\n\nFor good"
    [record] = read_content(tmp_path, "a.story", content, needs_reference=True)
    assert (record.text, record.reference) == ("The mill shut.\n\n", ["Mill shut", "For good"])


def test_nested_fields_partition_keys_and_numeric_ids(tmp_path):
    line = b'{"meta": {"key": 1.10}, "body": ["One.", "Two."]}'
    storage.write_atomic(f"{tmp_path}/day=2026-05-01/a.jsonl", line)
    [record] = read_input(tmp_path, text="body", id="meta.key", group="day")
    assert (record.id, record.text, record.group) == ("1.10", ["One.", "Two."], "2026-05-01")


def test_partition_key_supplies_neither_text_nor_reference(tmp_path):
    lines = b'{"article": "a", "highlights": "h"}\n{"highlights": "h"}\n{"article": "a"}'
    storage.write_atomic(f"{tmp_path}/text=old/summary=no/a.jsonl", lines)
    records = read_input(tmp_path, needs_reference=True)
    assert_results(records, ["a", ["No field is named 'text'"], ["No field is named 'highlights'"]])
    assert records[0].reference == "h"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"key,body\n1,Hello\n", "are: 'key', 'body'. Choose one with --text-field"),
        ("a.csv", b"Clippings;\n\nkey;body\n1;Hello\n", "are: 'key', 'body'"),
        ("a.csv", b"Article,\nkey,body\n1,Hello\n", "are: 'key', 'body'"),
        ("a.csv", b"id,bo\x1b[2Jdy\n1,Hello\n", r"are: 'id', 'bo\\x1b\[2Jdy'"),
        ("a.csv", b"1,article,The mill closed.\n2,news,Rain fell today.\n", "like data"),
        ("a.csv", b"1,The mill closed.\n", "No field is named"),
        ("a.csv", b"text\nOne, two\n", "2 cells and the header has 1"),
        ("a.csv", b'text\n"Never closed\n', "quote that does not pair"),
        ("a.csv", b"text,text\na,b\n", "Two columns are named"),
        ("a.csv", b"text\n", "no rows"),
        ("a.csv", "text\ncafé\n".encode("utf-16"), "--encoding utf-16"),
        ("a.csv", b"PK\x03\x04\x14\0", "ZIP archive"),
        ("a.txt", "Мельница закрылась в мае.".encode("utf-16-le"), "--encoding utf-16-le"),
        ("a.txt", "Café".encode("cp1252"), "not valid UTF-8.*--encoding"),
        ("a.txt", zstd.compress(b"Text."), "zstd-compressed"),
        ("a.jsonl", b'{"text": "a", "article": "b"}', "More than one field"),
        ("a.jsonl", b'[\n{"text": "a"},\n]', "--input-format json"),
        ("a.jsonl", b'{\n"text": "a"\n}', "--input-format json"),
        ("a.jsonl", b'["a", "Text."]\n["b", "Text."]', "is an array, which has no field names"),
        ("a.jsonl", b'{"text": "a"}\r{"text": "b"}\r', "CR alone"),
        ("a.jsonl", gzip.compress(b'{"text": "a"}'), "gzip-compressed"),
        ("a.json", b'{"a": [{"text": "x"}], "b": [{"text": "y"}]}', "several keys: 'a', 'b'"),
        ("a.json", b'[{"text": "a', "Element 0 is not valid JSON"),
        ("a.parquet", b"not parquet", "Cannot read"),
        ("a.jsonl.gz", b"not gzip", "Cannot read"),
        ("a.jsonl.zst", b"not zstd", "Cannot read"),
        ("a.xyz", b"", "Cannot tell the format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        check_fields(find_files([str(tmp_path / name)]), Fields())


def test_check_fields_accepts_bad_rows_at_the_start(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"other": 1}\n' * 150 + '{"text": "a"}\n')
    check_fields(find_files([str(tmp_path)]), Fields())
    with pytest.raises(InputError, match="No field is named 'body'"):
        check_fields(find_files([str(tmp_path)]), Fields(text="body"))


def test_oversized_row_is_rejected(tmp_path, monkeypatch):
    for module in (rows, jsonl):
        monkeypatch.setattr(module, "MAX_ROW_BYTES", 100)
    (tmp_path / "a.jsonl").write_text(f'{{"text": "{"a" * 1000}"}}\n{{"text": "z"}}')
    (tmp_path / "b.txt").write_text("a" * 101)
    assert_results(read_input(tmp_path), [["more than 100 bytes"], "z", ["more than 100 bytes"]])


def test_reject_keeps_its_id_unless_the_id_is_invalid(tmp_path):
    content = '{"id": 7}\n{"id": "\\ud83d", "text": "a"}'
    records = read_content(tmp_path, "a.jsonl", content)
    assert [record.id for record in records] == ["7", f"{tmp_path}/a.jsonl:1"]
    assert_results(records, [["No field"], ["surrogate"]])


def test_parquet_binary_ids_and_page_checksums(tmp_path):
    table = pa.table({"id": [b"ab", b"\xff\0"], "text": ["It did not close.", "Yes."]})
    options = {"compression": "none", "write_statistics": False, "write_page_checksum": True}
    pq.write_table(table, path := tmp_path / "a.parquet", **options)
    assert [record.id for record in read_input(path)] == ["ab", "ff00"]
    path.write_bytes(path.read_bytes().replace(b"did not", b"did now"))
    with pytest.raises(InputError, match=r"Cannot read .*checksum"):
        read_input(path)


def test_zstd_file_with_a_long_window(tmp_path):
    options = {zstd.CompressionParameter.window_log: 28}
    with zstd.open(tmp_path / "a.txt.zst", "wb", options=options) as file:
        file.write(b"Some text.")
    assert_results(read_input(tmp_path), ["Some text."])


def test_invalid_byte_in_another_encoding_rejects_only_its_row(tmp_path):
    content = b"text\ncaf\xe9\nbad \x81\n\x93Yes\x94\n"
    records = read_content(tmp_path, "a.csv", content, encoding="windows-1252")
    assert_results(records, ["café", ["not valid cp1252"], "“Yes”"])


@pytest.mark.parametrize("input_format", [None, "csv", "parquet"])
def test_standard_input_is_readable_repeatedly(monkeypatch, input_format):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table({"text": ["Café."]}), sink)
    data = {None: b"Caf\xe9.", "csv": b"text\nCaf\xe9.\n", "parquet": sink.getvalue()}
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data[input_format])))
    for _ in range(2):
        [record] = read_input("-", encoding="latin-1", input_format=input_format)
        assert (record.id, record.text) == ("-:0", "Café.")


@pytest.mark.parametrize("encoding", ["klingon", "hex", ""])
def test_unknown_encoding_is_refused(encoding):
    with pytest.raises(InputError, match="not a text encoding"):
        InputOptions(encoding=encoding)


def test_fingerprint_has_only_options_that_differ_from_the_default():
    default = Fields(input_options=InputOptions(encoding="UTF8")).get_fingerprint()
    assert default == {
        "keep": None,
        "fields": dict.fromkeys(["text", "id", "reference", "group"]) | {"needs_reference": False},
    }
    options = InputOptions(encoding="Windows-1252", input_format="csv")
    fingerprint = Fields(input_options=options).get_fingerprint()
    assert fingerprint == default | {"encoding": "cp1252", "input_format": "csv"}
    assert InputOptions.from_fingerprint(fingerprint) == options
