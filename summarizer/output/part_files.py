"""The files that a work unit writes: a part file, and sidecar files for rejects and counters."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from summarizer.corpus.arrow_values import build_table
from summarizer.corpus.discovery import PART_FILE_PATTERN
from summarizer.corpus.rejects import BatchResult, RowCounts
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.output.counters import COUNTER_KEYS, partition_counters
from summarizer.output.csv_rows import format_csv_header, format_csv_rows, parse_csv_table
from summarizer.output.lease import LeaseLostError, WriterLease

_SOURCE = pa.struct([("file", pa.string()), ("row", pa.int64())])
_SPAN = pa.struct([("start", pa.int64()), ("end", pa.int64())])
_UNIT = pa.struct([("text", pa.string()), ("score", pa.float64()), ("spans", pa.list_(_SPAN))])
SUMMARY_COLUMNS = [
    ("summary", pa.string()),
    ("units", pa.list_(_UNIT)),
    ("flags", pa.list_(pa.string())),
    ("source_text", pa.string()),
]
_SCORED_FACT = pa.struct([*_SPAN, ("sentence_index", pa.int64()), ("score", pa.float64())])
SCORES_COLUMN = ("scores", pa.list_(_SCORED_FACT))
"""Only a job with the option `scores` has this column."""
SIDECAR_KINDS = ("rejects", *COUNTER_KEYS)
"""The sidecar files of the kind K are in the directory `_K`."""


def build_row_schema(columns: list[tuple[str, pa.DataType]]) -> pa.Schema:
    """Return the schema of an output row: `id`, a stage's `columns`, and `source`."""
    return pa.schema([("id", pa.string()), *columns, ("source", _SOURCE)])


@dataclass(frozen=True, slots=True)
class PartFiles:
    """Reads and writes the part files in `directory`, whose `format` is parquet, jsonl or csv."""

    directory: str
    format: str

    def write_unit(
        self, unit_number: int, result: BatchResult, schema: pa.Schema, lease: WriterLease
    ) -> None:
        """Write the files of a work unit. The part file is last, and marks the unit as finished.

        Args:
            unit_number: the work unit's number in the plan.
            result: the rows, rejects and counters of the whole work unit.
            schema: the schema of `result.rows`.
            lease: the run's lease. `LeaseLostError` is raised if another run has taken it.
        """
        data = self._encode_rows(result.rows, schema)
        sidecars = {"rejects": result.rejects} | {
            key: [counts] for key, counts in partition_counters(result.counters).items()
        }
        lease.check_held()
        for kind, lines in sidecars.items():
            uri = self._get_sidecar_uri(unit_number, kind)
            if any(lines):
                storage.write_atomic(uri, _encode_json_lines(lines))
            else:  # An earlier attempt may have rejected a row that this one did not.
                storage.delete_file(uri)
        if not storage.write_if_absent(self._get_part_uri(unit_number), data):
            lease.check_held()
            storage.write_atomic(self._get_part_uri(unit_number), data)
        if lease.is_job_overwritten():  # The other run may have deleted before this one wrote.
            for name in self.get_file_names(unit_number):
                storage.delete_file(f"{self.directory}/{name}")
            raise LeaseLostError(self.directory)

    def get_file_names(self, unit_number: int) -> list[str]:
        """Return the relative names that work unit `unit_number` may write, part file first."""
        sidecar_names = (_get_sidecar_name(unit_number, kind) for kind in SIDECAR_KINDS)
        return [self._get_part_name(unit_number), *sidecar_names]

    def list_finished_units(self) -> list[int]:
        """Return the sorted numbers of the work units that have a part file."""
        names = storage.list_relative_names(self.directory)
        matches = (
            PART_FILE_PATTERN.fullmatch(name) for name in names if name.endswith(self.format)
        )
        return sorted(int(match[1]) for match in matches if match)

    def read_table(self, unit_number: int, schema: pa.Schema) -> pa.Table:
        """Return the columns `schema` of work unit `unit_number`. A missing column is null."""
        uri = self._get_part_uri(unit_number)
        data = storage.read_bytes(uri)
        try:
            if self.format == "jsonl":
                return pa.Table.from_pylist(list(map(json.loads, data.splitlines())), schema)
            if self.format == "csv":
                return parse_csv_table(data, schema)
            table = pq.ParquetFile(pa.BufferReader(data)).read(schema.names)
        except (ValueError, OSError):
            raise InputError(
                f"{uri} is damaged. Restore it, or delete it and run its job again."
            ) from None
        return pa.concat_tables([schema.empty_table(), table], promote_options="default")

    def count_rows(self, unit_number: int) -> RowCounts:
        """Return the row counts and counters of the finished work unit `unit_number`."""
        counters: Counter[str] = Counter()
        for key in COUNTER_KEYS:
            for counts in self._read_sidecar(unit_number, key):
                counters.update(counts)
        rows = self.read_table(unit_number, build_row_schema([]))
        return RowCounts.from_results(rows, self.read_rejects(unit_number), counters)

    def find_units_with_rejects(self, unit_numbers: Iterable[int]) -> list[int]:
        """Return those of `unit_numbers` that have a rejects file, sorted."""
        uris = {file.uri for file in storage.list_files(f"{self.directory}/_rejects")}
        return sorted(
            number for number in unit_numbers if self._get_sidecar_uri(number, "rejects") in uris
        )

    def read_rejects(self, unit_number: int) -> list[dict[str, Any]]:
        """Return the `id`, `source` and `reason` of each reject of work unit `unit_number`."""
        return self._read_sidecar(unit_number, "rejects")

    def _encode_rows(self, rows: list[dict[str, Any]], schema: pa.Schema) -> bytes:
        if self.format == "jsonl":
            return _encode_json_lines(rows)
        if self.format == "csv":
            return (format_csv_header(schema.names) + format_csv_rows(rows, schema.names)).encode()
        sink = pa.BufferOutputStream()
        pq.write_table(build_table(rows, schema), sink, compression="zstd")
        return sink.getvalue().to_pybytes()

    def _read_sidecar(self, unit_number: int, kind: str) -> list[dict[str, Any]]:
        try:
            data = storage.read_bytes(self._get_sidecar_uri(unit_number, kind))
        except FileNotFoundError:
            return []
        return list(map(json.loads, data.splitlines()))

    def _get_part_name(self, unit_number: int) -> str:
        return f"part-{unit_number:06d}.{self.format}"

    def _get_part_uri(self, unit_number: int) -> str:
        return f"{self.directory}/{self._get_part_name(unit_number)}"

    def _get_sidecar_uri(self, unit_number: int, kind: str) -> str:
        return f"{self.directory}/{_get_sidecar_name(unit_number, kind)}"


def _get_sidecar_name(unit_number: int, kind: str) -> str:
    return f"_{kind}/part-{unit_number:06d}.jsonl"


def _encode_json_lines(rows: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()
