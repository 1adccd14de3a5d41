import csv
import gzip
import io
import json
import threading
from compression import zstd

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from summarizer import InputError
from summarizer.corpus import plan
from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.options import InputOptions
from summarizer.corpus.reader import RecordReader, read_records
from summarizer.io import storage
from tests.corpus.helpers import read_input

ROWS = [
    {"id": f"{index:03d}", "text": f'Row {index}, "quoted";\nsecond line\u2028 café.'}
    for index in range(40)
]
EXPECTED = [(index, row["id"], row["text"]) for index, row in enumerate(ROWS)]


def make_csv(delimiter=",", header=("id", "text")):
    sink = io.StringIO()
    csv.writer(sink, delimiter=delimiter).writerows([header, *(row.values() for row in ROWS)])
    return sink.getvalue().encode()


def make_parquet(rows=ROWS, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows), sink, **options)
    return sink.getvalue().to_pybytes()


JSONL = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in ROWS).encode()
FILES = {
    "a.jsonl": JSONL,
    "bom and crlf.jsonl": b"\xef\xbb\xbf" + JSONL.replace(b"\n", b"\r\n\r\n"),
    "a.jsonl.gz": gzip.compress(JSONL),
    "a.jsonl.zst": zstd.compress(JSONL),
    "a.json": json.dumps(ROWS).encode(),
    "wrapped.json": json.dumps({"data": ROWS}).encode(),
    "lines.json": JSONL,
    "a.csv": make_csv(),
    "old mac.csv": make_csv().replace(b"\r\n", b"\r"),
    "sep.csv": b"sep=|\r\n" + make_csv("|"),
    "excel é.CSV": b"\xef\xbb\xbf" + make_csv(";", ("ID", "Text")) + b";\r\n",
    "titled.csv": b"Articles, May\r\n\r\n" + make_csv(),
    "a.csv.gz": gzip.compress(make_csv()),
    "a.tsv": make_csv("\t"),
    "a.parquet": make_parquet(row_group_size=15),
    "a.parquet.gz": gzip.compress(make_parquet()),
}


def assert_each_row_is_read_once(uri, fields):
    files = find_files([uri], input_format=fields.input_options.input_format)
    for limit in (None, 25):
        units = plan.plan_units(files, fields, limit=limit)
        records_by_unit = [list(read_records(unit.pieces, fields)) for unit in units]
        records = [record for unit_records in records_by_unit for record in unit_records]
        assert len(units) > 1
        assert [(record.row, record.id, record.text) for record in records] == EXPECTED[:limit]
        assert plan.get_max_row_count(units, fields.input_options) == len(records)

        # A worker gets any work units in any order, and keeps its file open between them.
        reader = RecordReader(fields)
        for unit in [*units[::2], *units[::-1], *units]:
            assert reader.read_unit(unit.pieces) == records_by_unit[unit.number]


@pytest.fixture
def tiny_units(monkeypatch):
    monkeypatch.setattr(plan, "MIN_UNIT_BYTES", 1500)


@pytest.mark.parametrize(
    ("location", "name"),
    [("tmp_path", name) for name in FILES]
    + [("bucket", name) for name in ("a.jsonl.gz", "excel é.CSV", "a.parquet")],
)
def test_each_row_is_read_once_across_splits(request, tiny_units, location, name):
    uri = f"{request.getfixturevalue(location)}/{name}"
    storage.write_atomic(uri, FILES[name])
    assert [(record.row, record.id, record.text) for record in read_input(uri)] == EXPECTED
    assert_each_row_is_read_once(uri, Fields())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "gb18030"])
@pytest.mark.parametrize("input_format", ["jsonl", "json", "csv"])
def test_transcoded_file_is_read_once_across_splits(tmp_path, tiny_units, input_format, encoding):
    (tmp_path / "export").write_bytes(FILES[f"a.{input_format}"].decode().encode(encoding))
    options = InputOptions(encoding=encoding, input_format=input_format)
    assert_each_row_is_read_once(str(tmp_path), Fields(input_options=options))


def test_small_files_share_a_work_unit(tmp_path):
    for name in ("a.txt", "b/c.txt"):
        storage.write_atomic(f"{tmp_path}/{name}", b"Some text.")
    [unit] = plan.plan_units(find_files([str(tmp_path)]), Fields())
    assert [split.file for split in unit.pieces] == [f"{tmp_path}/a.txt", f"{tmp_path}/b/c.txt"]
    assert plan.get_max_row_count([unit]) == 2


def test_max_row_count_bounds_files_that_planning_does_not_read(tmp_path):
    (tmp_path / "a.csv").write_text("text\n" + "a\n" * 5000)
    units = plan.plan_units(find_files([str(tmp_path)]), Fields())
    assert plan.get_max_row_count(units) >= 5000


@pytest.mark.parametrize("name", ["a.jsonl.zst", "a.json.zst", "a.csv.zst", "a.parquet"])
def test_highly_compressed_file_is_split_by_decompressed_size(tmp_path, name):
    rows = [{"text": "The mill closed. " * 3000}] * 100
    content = {
        "a.jsonl.zst": "".join(f"{json.dumps(row)}\n" for row in rows),
        "a.json.zst": json.dumps(rows),
        "a.csv.zst": "text\n" + "".join(f"{row['text']}\n" for row in rows),
    }.get(name)
    data = zstd.compress(content.encode()) if content else make_parquet(rows, compression="zstd")
    assert len(data) < 2000
    (tmp_path / name).write_bytes(data)
    reader = RecordReader(Fields())
    units = plan.plan_units(find_files([str(tmp_path)]), Fields())
    row_counts = [len(reader.read_unit(unit.pieces)) for unit in units]
    assert (sum(row_counts), max(row_counts)) == (100, 4)


def test_small_corrupt_file_is_reported_by_its_worker(tmp_path):
    (tmp_path / "a.jsonl.gz").write_bytes(FILES["a.jsonl.gz"][:-20])
    [unit] = plan.plan_units(find_files([str(tmp_path)]), Fields())
    with pytest.raises(InputError, match=r"Cannot read .*a\.jsonl\.gz"):
        RecordReader(Fields()).read_unit(unit.pieces)


def test_worker_opens_a_compressed_file_once(tmp_path, tiny_units):
    (tmp_path / "a.jsonl.gz").write_bytes(FILES["a.jsonl.gz"])
    units, reader = plan.plan_units(find_files([str(tmp_path)]), Fields()), RecordReader(Fields())
    reader.read_unit(units[0].pieces)
    (tmp_path / "a.jsonl.gz").unlink()
    assert reader.read_unit(units[-1].pieces)[-1].id == "039"


def test_file_truncated_after_planning_is_unreadable(tmp_path, tiny_units):
    (tmp_path / "a.jsonl").write_bytes(JSONL)
    units = plan.plan_units(find_files([str(tmp_path)]), Fields())
    (tmp_path / "a.jsonl").write_bytes(b"".join(JSONL.splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match="rows are missing"):
        RecordReader(Fields()).read_unit(units[-1].pieces)


def test_small_s3_files_are_read_concurrently_and_in_order(bucket, monkeypatch):
    for row in ROWS[:9]:
        storage.write_atomic(f"{bucket}/{row['id']}.txt", row["text"].encode())
    [unit] = plan.plan_units(find_files([bucket]), Fields())
    open_file, barrier = storage.open_file, threading.Barrier(3)

    def open_after_barrier(uri):
        barrier.wait(20)
        return open_file(uri)

    monkeypatch.setattr(storage, "open_file", open_after_barrier)
    records = RecordReader(Fields()).read_unit(unit.pieces)
    assert [record.text for record in records] == [row["text"] for row in ROWS[:9]]
    monkeypatch.undo()
    storage.delete_file(f"{bucket}/005.txt")
    with pytest.raises(InputError, match=r"Cannot read .*005\.txt"):
        RecordReader(Fields()).read_unit(unit.pieces)
