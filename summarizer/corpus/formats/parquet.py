"""Parquet files. pyarrow is imported on first use, as that takes a noticeable time."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import IO, TYPE_CHECKING

from summarizer.corpus.fields import Fields
from summarizer.corpus.formats.rows import FileFormat, Row

if TYPE_CHECKING:
    import pyarrow as pa


class ParquetFormat(FileFormat):
    """A document a row. Positions are row indices."""

    is_text = False
    is_compressed = True
    has_schema = True
    max_skipped_rows = 1 << 20  # pyarrow's default row group size

    def read_rows(self, stream: IO[bytes], position: int, fields: Fields) -> Iterator[Row]:
        from summarizer.corpus.formats.parquet_file import ParquetReader, RowGroupReader

        reader = ParquetReader(stream, fields)
        first_row = 0
        for group_index in range(reader.metadata.num_row_groups):
            end_row = first_row + reader.metadata.row_group(group_index).num_rows
            if end_row > max(position, first_row):
                group = RowGroupReader(reader, group_index)
                for row in range(max(position, first_row), end_row):
                    yield Row(row, group.row_bytes, partial(group.decode_row, row - first_row))
            first_row = end_row

    def read_schema(self, stream: IO[bytes], fields: Fields) -> pa.Schema:
        """Return the types in which the columns that `fields` uses are read from `stream`."""
        from summarizer.corpus.formats.parquet_file import ParquetReader

        return ParquetReader(stream, fields).schema
