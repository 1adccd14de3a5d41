"""Decoding a Parquet file in bounded memory and without changing a value."""

from collections.abc import Iterator
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from summarizer.corpus.arrow_values import convert_scalar, has_opaque_type
from summarizer.corpus.fields import Fields, Values
from summarizer.errors import InputError

_MAX_BATCH_ROWS = 256
_MAX_BATCH_BYTES = 8_000_000
_MEASURING_BATCH_ROWS = 16
# Writers abandon a dictionary at about 1 MB, so a much larger column chunk is mostly plain values.
_MAX_MEASURED_CHUNK_BYTES = 4_000_000


class ParquetReader:
    """Reads the columns of the Parquet file `stream` that `fields` uses.

    Attributes:
        metadata: the file's footer.
        all_names: the names of all top-level columns.
        schema: the columns that are read.
    """

    def __init__(self, stream: IO[bytes], fields: Fields) -> None:
        self._stream = stream
        # In nanoseconds, pyarrow's default, INT96 timestamps outside 1677-2262 wrap around.
        self._file = self._open_file("us")
        self.metadata = self._file.metadata
        self.all_names = self._file.schema_arrow.names
        self._names = list(filter(fields.uses_column, self.all_names))
        for name in self._names:
            if self._names.count(name) > 1:
                raise InputError(f"Two columns are named {name!r}. Rename one.")
        self._nanosecond_file = self._open_file("ns", self.metadata)
        self._nanosecond_names = list(filter(self._needs_nanoseconds, self._names))
        self.schema = pa.schema(
            (
                self._nanosecond_file if name in self._nanosecond_names else self._file
            ).schema_arrow.field(name)
            for name in self._names
        )

    def read_batches(self, group_index: int, batch_rows: int) -> Iterator[pa.RecordBatch]:
        """Yield the row group `group_index` in batches of up to `batch_rows` rows."""
        batches = self._file.iter_batches(batch_rows, [group_index], self._names, use_threads=False)
        if not self._nanosecond_names:
            yield from batches
            return
        # Each of these columns is small, and batch boundaries can differ between two readers.
        precise = self._nanosecond_file.read_row_group(
            group_index, self._nanosecond_names, use_threads=False
        )
        offset = 0
        for batch in batches:
            for name in self._nanosecond_names:
                column = precise[name].slice(offset, len(batch)).combine_chunks()
                batch = batch.set_column(batch.schema.get_field_index(name), name, column)
            offset += len(batch)
            yield batch

    def measure_row_bytes(self, group_index: int) -> int:
        """Return the mean decoded size of a row in the row group `group_index`."""
        group = self.metadata.row_group(group_index)
        chunks = [group.column(index) for index in range(group.num_columns)]
        size = group.total_byte_size
        # The footer counts a repeated value once if the column is dictionary or delta encoded.
        names = [
            name
            for name in self._names
            if any(
                f"{chunk.path_in_schema}.".startswith(f"{name}.")
                and chunk.physical_type == "BYTE_ARRAY"
                and (chunk.has_dictionary_page or "DELTA_BYTE_ARRAY" in chunk.encodings)
                and chunk.total_uncompressed_size <= _MAX_MEASURED_CHUNK_BYTES
                for chunk in chunks
            )
        ]
        if names:
            batches = self._file.iter_batches(
                _MEASURING_BATCH_ROWS, [group_index], names, use_threads=False
            )
            size = max(size, sum(_measure_decoded_bytes(batch) for batch in batches))
        return size // group.num_rows

    def _open_file(
        self, int96_unit: str, metadata: pq.FileMetaData | None = None
    ) -> pq.ParquetFile:
        # Without a buffer, pyarrow loads a whole column chunk, which may be gigabytes.
        return pq.ParquetFile(
            self._stream,
            metadata=metadata,
            buffer_size=1 << 20,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit=int96_unit,
        )

    def _needs_nanoseconds(self, name: str) -> bool:
        """Return whether column `name` is INT96 with digits below a microsecond, and in range."""
        nanosecond_type = self._nanosecond_file.schema_arrow.field(name).type
        if nanosecond_type == self._file.schema_arrow.field(name).type:
            return False
        has_nanoseconds = False
        for group_index in range(self.metadata.num_row_groups):
            coarse, precise = (
                file.read_row_group(group_index, [name], use_threads=False)[name]
                for file in (self._file, self._nanosecond_file)
            )
            try:
                has_nanoseconds |= not coarse.cast(nanosecond_type).equals(precise)
            except pa.ArrowInvalid:
                return False
        return has_nanoseconds


class RowGroupReader:
    """Decodes rows of the row group `group_index` of `reader`, in increasing order.

    Attributes:
        row_bytes: the mean decoded size of a row.
    """

    def __init__(self, reader: ParquetReader, group_index: int) -> None:
        self.row_bytes = reader.measure_row_bytes(group_index)
        batch_rows = min(_MAX_BATCH_BYTES // (self.row_bytes + 1) + 1, _MAX_BATCH_ROWS)
        self._batches = reader.read_batches(group_index, batch_rows)
        self._all_names = reader.all_names
        self._opaque_names = {field.name for field in reader.schema if has_opaque_type(field.type)}
        self._columns: dict[str, pa.Array] = {}
        self._start_row = self._end_row = 0

    def decode_row(self, row: int) -> Values:
        """Return the values of `row`. Unread columns are None, so that errors can list them."""
        while self._end_row <= row:
            batch = next(self._batches)
            self._columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            self._start_row, self._end_row = self._end_row, self._end_row + len(batch)
        values = dict.fromkeys(self._all_names)
        for name, column in self._columns.items():
            scalar = column[row - self._start_row]
            try:
                is_opaque = name in self._opaque_names
                values[name] = convert_scalar(scalar) if is_opaque else scalar.as_py()
            except (ValueError, OverflowError) as error:
                raise InputError(f"The value of {name!r} cannot be read: {error}.") from None
        return values


def _measure_decoded_bytes(batch: pa.RecordBatch) -> int:
    return sum(
        (column.dictionary_decode() if pa.types.is_dictionary(column.type) else column).nbytes
        for column in batch.columns
    )
