import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from summarizer.corpus.arrow_values import build_table
from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import FieldError, Fields
from summarizer.corpus.formats.rows import UnreadableFileError
from summarizer.corpus.passthrough import RESERVED_NAMES, PassthroughSchema
from summarizer.corpus.reader import expand_wildcard_fields
from summarizer.output.part_files import SCORES_COLUMN, SUMMARY_COLUMNS, build_row_schema
from tests.corpus.helpers import read_input
from tests.samples import write_corpus

UUID_VALUE = UUID(int=7)
UUIDS = pa.array([UUID_VALUE.bytes], pa.uuid())
NANOSECONDS = 1_767_323_045_123_456_789
END_OF_TIME = datetime(9999, 12, 31)


def cast_input(directory, names, typed):
    files, fields = find_files([str(directory)]), Fields(keep=names)
    if "*" in names:
        fields = expand_wildcard_fields(files, fields)
    stored = PassthroughSchema.infer(files, fields, typed=typed).to_json()
    passthrough = PassthroughSchema.from_json(json.loads(json.dumps(stored)))
    records = list(map(passthrough.cast_record, read_input(directory, keep=fields.keep)))
    assert [record.error for record in records] == [None] * len(records)
    return passthrough.schema, [record.kept for record in records]


def keep_as_parquet(directory, *names):
    schema, rows = cast_input(directory, names, typed=True)
    pq.write_table(build_table(rows, schema), sink := io.BytesIO())
    return pq.ParquetFile(sink).read()


def keep_as_json(directory, *names):
    return json.loads(json.dumps(cast_input(directory, names, typed=False)[1], allow_nan=False))


def write_parquet(path, columns, **options):
    row_count = len(next(iter(columns.values())))
    pq.write_table(pa.table({"text": ["a"] * row_count, **columns}), path, **options)


def wrap_in_list(array):
    return pa.ListArray.from_arrays([0, len(array)], array)


@pytest.mark.parametrize(
    ("values", "data_type", "expected"),
    [
        ([1, None], pa.int64(), [1, None]),
        ([1, 2.5], pa.float64(), [1, 2.5]),
        ([2**60 + 1, 2.5], pa.string(), [str(2**60 + 1), "2.5"]),
        ([2**70, 1], pa.string(), [str(2**70), "1"]),
        ([None, None], pa.string(), [None, None]),
        ([7, "007"], pa.string(), ["7", "007"]),
        ([1.5, True], pa.string(), ["1.5", "true"]),
        ([["a"], []], pa.list_(pa.string()), [["a"], []]),
        ([[[1]], [None]], pa.list_(pa.list_(pa.int64())), [[[1]], [None]]),
        ([[1], [[]]], pa.string(), ["[1]", "[[]]"]),
        ([["a"], "bc"], pa.string(), ['["a"]', "bc"]),
        ([{"a": 1}, {"b": "é"}], pa.string(), ['{"a": 1}', '{"b": "é"}']),
        (["\ud83d"], pa.string(), ["\\ud83d"]),
    ],
)
def test_json_values_get_one_lossless_type(tmp_path, values, data_type, expected):
    lines = (json.dumps({"text": "a", "x": value}) for value in values)
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    column = keep_as_parquet(tmp_path, "x")["x"]
    assert (column.type, column.to_pylist()) == (data_type, expected)
    assert [row["x"] for row in keep_as_json(tmp_path, "x")] == values


def test_json_number_beyond_a_double_becomes_text(tmp_path):
    line = '{"text": "a", "x": 0.12345678901234567890123, "y": 1e400, "z": 0.10000000000000001}'
    (tmp_path / "a.jsonl").write_text(line)
    expected = [{"x": "0.12345678901234567890123", "y": "1e400", "z": 0.1}]
    assert (
        keep_as_parquet(tmp_path, *"xyz").to_pylist() == keep_as_json(tmp_path, *"xyz") == expected
    )


def test_last_row_contributes_its_type_and_its_field(tmp_path):
    rows = [{"text": "a", "x": 1}] * 2001 + [{"text": "a", "x": "n/a", "late": 2}]
    write_corpus(tmp_path / "a.jsonl", rows)
    table = keep_as_parquet(tmp_path, "*")
    assert table.slice(2000).to_pylist() == [
        {"text": "a", "x": "1", "late": None},
        {"text": "a", "x": "n/a", "late": 2},
    ]


PARQUET_COLUMNS = {
    "zoned": (
        pa.array([datetime(2026, 5, 1, tzinfo=UTC)], pa.timestamp("ms", "UTC")),
        "2026-05-01T00:00:00+00:00",
    ),
    "nanos": (pa.array([NANOSECONDS], pa.timestamp("ns")), "2026-01-02T03:04:05.123456789"),
    "far": (pa.array([3_000_000], pa.date32()), "10183-09-21"),
    "day": (pa.array([date(2026, 5, 1)]), "2026-05-01"),
    "time": (pa.array([1_000_000_007], pa.time64("ns")), "00:00:01.000000007"),
    "duration": (pa.array([5_000_001_001], pa.duration("ns")), "0:00:05.000001001"),
    "price": (pa.array([Decimal("1.10")], pa.decimal128(9, 2)), "1.10"),
    "half": (pa.array([1.5], pa.float16()), 1.5),
    "infinite": (pa.array([float("-inf")]), "-Infinity"),
    "bytes": (pa.array([b"\xff"]), "/w=="),
    "uuid": (UUIDS, str(UUID_VALUE)),
    "uuids": (wrap_in_list(UUIDS), [str(UUID_VALUE)]),
    "documents": (wrap_in_list(pa.array(['{"a": 1}'], pa.json_())), ['{"a": 1}']),
    "labels": (wrap_in_list(pa.array(["a"]).dictionary_encode()), ["a"]),
    "vector": (pa.array([[0.5, 2]], pa.list_(pa.float32(), 2)), [0.5, 2]),
    "map": (
        pa.array([[("k", 1)]], pa.map_(pa.string(), pa.time64("ns"))),
        [["k", "00:00:00.000000001"]],
    ),
    "meta": (
        pa.StructArray.from_arrays([pa.array([3], pa.int8()), UUIDS], ["rank", "key"]),
        {"rank": 3, "key": str(UUID_VALUE)},
    ),
}


@pytest.mark.parametrize("name", PARQUET_COLUMNS)
def test_parquet_column_keeps_its_type_and_values(tmp_path, name):
    array, expected_json = PARQUET_COLUMNS[name]
    write_parquet(tmp_path / "a.parquet", {name: array.take([0, None])})
    assert keep_as_parquet(tmp_path, name) == pq.read_table(tmp_path / "a.parquet", columns=[name])
    assert keep_as_json(tmp_path, name) == [{name: expected_json}, {name: None}]


def test_nested_parquet_field_keeps_its_type(tmp_path):
    write_parquet(tmp_path / "a.parquet", {"meta": PARQUET_COLUMNS["meta"][0]})
    expected = pa.table({"meta.rank": pa.array([3], pa.int8()), "meta.key": UUIDS})
    assert keep_as_parquet(tmp_path, "meta.rank", "meta.key") == expected


def test_int96_timestamps_keep_their_range_and_nanoseconds(tmp_path):
    columns = {
        "until": pa.array([END_OF_TIME, datetime(1, 1, 1)], pa.timestamp("us")),
        "history": pa.array([[END_OF_TIME], []], pa.list_(pa.timestamp("us"))),
        "created": pa.array([0, NANOSECONDS], pa.timestamp("ns")),
    }
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    write_parquet(tmp_path / "a.parquet", columns, **options)
    assert keep_as_parquet(tmp_path, *columns) == pa.table(columns)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pa.array([1], pa.int8()), pa.array([300]), pa.array([1, 300])),
        (pa.array([2**60 + 1]), pa.array([0.5]), pa.array([str(2**60 + 1), "0.5"])),
        (pa.array([-1]), pa.array([2**63], pa.uint64()), pa.array(["-1", str(2**63)])),
        (
            pa.array([1000], pa.timestamp("ns")),
            pa.array([END_OF_TIME]),
            pa.array([datetime(1970, 1, 1, microsecond=1), END_OF_TIME]),
        ),
        (pa.array([{"a": 1}]), pa.array([{"b": 2}]), pa.array([{"a": 1}, {"b": 2}])),
    ],
)
def test_files_with_different_types_share_a_lossless_type(tmp_path, first, second, expected):
    write_parquet(tmp_path / "a.parquet", {"x": first})
    write_parquet(tmp_path / "b.parquet", {"x": second})
    assert keep_as_parquet(tmp_path, "x")["x"].combine_chunks() == expected


def test_wildcard_keeps_every_csv_column_as_text(tmp_path):
    (tmp_path / "a.csv").write_text(";ID;Text;Summary;Zip;\n0;007;a;old;0123;\n")
    (tmp_path / "day=1").mkdir()
    (tmp_path / "day=1/b.csv").write_text("id,text,zip\n8,b,9\n")
    assert keep_as_parquet(tmp_path, "*").to_pydict() == {
        "Unnamed: 0": ["0", None],
        "Text": ["a", "b"],
        "input_Summary": ["old", None],
        "Zip": ["0123", "9"],
        "day": [None, "1"],
    }


def test_wildcard_keeps_names_that_differ_only_in_case(tmp_path):
    write_corpus(tmp_path / "a.jsonl", [{"text": "a", "n": 1, "N": 2}, {"text": "b", "n": 3}])
    assert keep_as_json(tmp_path, "*") == [
        {"text": "a", "n": 1, "input_N": 2},
        {"text": "b", "n": 3, "input_N": None},
    ]


def test_reserved_names_are_the_summary_columns():
    assert set(RESERVED_NAMES) == set(build_row_schema([*SUMMARY_COLUMNS, SCORES_COLUMN]).names)


def test_field_that_no_row_has_is_refused(tmp_path):
    write_corpus(tmp_path / "a.jsonl", [{"text": "a", "url": "b"}])
    with pytest.raises(FieldError, match=r"named 'link'.*'text', 'url'.*--keep"):
        keep_as_json(tmp_path, "link")


def test_misfit_in_a_file_added_later_fails_the_file_instead_of_the_row(tmp_path):
    write_corpus(tmp_path / "a.jsonl", [{"text": "a", "x": 2.5}])
    [record] = read_input(tmp_path, keep=("x",))
    with pytest.raises(UnreadableFileError, match=r"'x' is 2\.5.*int64.*--overwrite"):
        PassthroughSchema(("x",), pa.schema({"x": pa.int64()})).cast_record(record)


@pytest.mark.parametrize("typed", [True, False])
def test_excessive_nesting_rejects_the_row(tmp_path, typed):
    lines = (f'{{"text": "a", "x": {"[" * depth}{"]" * depth}}}\n' for depth in (200, 2000))
    (tmp_path / "a.jsonl").write_text("".join(lines))
    passthrough = PassthroughSchema.infer(
        find_files([str(tmp_path)]), Fields(keep=("x",)), typed=typed
    )
    shallow, deep = map(passthrough.cast_record, read_input(tmp_path, keep=("x",)))
    assert shallow.error is None
    assert "nested more than 200" in str(deep.error)
