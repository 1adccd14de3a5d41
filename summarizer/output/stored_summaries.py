"""Reads a finished job's summaries by the file splits of their documents."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa

from summarizer.corpus.reader import FileSplit
from summarizer.errors import InputError
from summarizer.io.storage import File
from summarizer.output.part_files import SUMMARY_COLUMNS, PartFiles, build_row_schema
from summarizer.output.row_numbering import RowNumbering
from summarizer.output.status import read_finished_status
from summarizer.summary import Summary


class _PartTable:
    """The summaries of one part file, indexed by source. They stay in Arrow until requested."""

    def __init__(self, table: pa.Table, numbering: RowNumbering) -> None:
        self._table = table
        self._entries_by_file: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for table_index, source in enumerate(table["source"].to_pylist()):
            row = numbering.to_current_row(source["file"], source["row"])
            self._entries_by_file[source["file"]].append((row, table_index))

    def get_summaries(self, split: FileSplit) -> dict[tuple[str, int], Summary]:
        return {
            (split.file, row): Summary.from_row(self._table.slice(table_index, 1).to_pylist()[0])
            for row, table_index in self._entries_by_file[split.file]
            if split.first_row <= row and (split.rows is None or row < split.first_row + split.rows)
        }


@dataclass(slots=True)
class StoredSummaries:
    """An index from input rows to `part_files`. It is pickled without any summary.

    The stored job may have divided the input into other work units than the reader's.
    """

    part_files: PartFiles
    numbering: RowNumbering
    split_starts: dict[str, list[tuple[int, int]]]
    """For each input file, the first row and the work unit number of each split, sorted."""
    _cached_tables: dict[int, _PartTable] = field(default_factory=dict, compare=False)

    @classmethod
    def open(cls, directory: str, files: list[File]) -> Self:
        """Index the output `directory` of a finished `summarize` job for the input `files`.

        Raises:
            InputError: if the job read none of `files`, or one of them has changed since.
        """
        status = read_finished_status(directory, "summarize")
        for file in files:
            if status.plan.files.get(file.uri, file) != file:
                raise InputError(
                    f"{file.uri} has changed since {directory} was written. Summarize it again."
                )
        uris = {file.uri for file in files} & status.plan.files.keys()
        numbering = RowNumbering.from_status(status, uris)
        split_starts = defaultdict(list)
        for unit in status.plan.units:
            for split in unit.pieces:
                if split.file in uris:
                    first_row = numbering.to_current_row(split.file, split.first_row)
                    split_starts[split.file].append((first_row, unit.number))
        if not split_starts:
            raise InputError(
                f"{directory} has no summary of this input. Specify the files that it summarized."
            )
        sorted_starts = {uri: sorted(starts) for uri, starts in split_starts.items()}
        return cls(status.part_files, numbering, sorted_starts)

    def read_summaries(self, splits: Iterable[FileSplit]) -> dict[tuple[str, int], Summary]:
        """Return the summaries of the rows in `splits`, by file and row. Rejects have none.

        Only the part files that cover `splits` are read. They are cached until the next call.
        """
        summaries = {}
        tables: dict[int, _PartTable] = {}
        for split in splits:
            for unit_number in self._find_covering_units(split):
                if unit_number not in tables:
                    tables[unit_number] = self._load_table(unit_number)
                summaries.update(tables[unit_number].get_summaries(split))
        self._cached_tables = tables
        return summaries

    def _find_covering_units(self, split: FileSplit) -> list[int]:
        starts = self.split_starts.get(split.file, [])
        start_index = max(bisect_right(starts, split.first_row, key=lambda start: start[0]) - 1, 0)
        end_index = len(starts)
        if split.rows is not None:
            end_row = split.first_row + split.rows
            end_index = bisect_left(starts, end_row, key=lambda start: start[0])
        return [unit_number for _, unit_number in starts[start_index:end_index]]

    def _load_table(self, unit_number: int) -> _PartTable:
        if unit_number in self._cached_tables:
            return self._cached_tables[unit_number]
        schema = build_row_schema(SUMMARY_COLUMNS)
        return _PartTable(self.part_files.read_table(unit_number, schema), self.numbering)
