"""CSV and TSV, as spreadsheets, pandas and hand-written scripts save them."""

from __future__ import annotations

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

from summarizer.corpus.fields import Fields, Values
from summarizer.corpus.formats.csv_header import MAX_HEADER_LINES, Header, find_header
from summarizer.corpus.formats.rows import MAX_ROW_BYTES, FileFormat, Row, create_encoding_error
from summarizer.errors import InputError

_QUOTING_SAMPLE_BYTES = 1 << 18
_INVALID_BYTE_PATTERN = re.compile("[\udc80-\udcff]")
_QUOTED_TSV_CELL_PATTERN = re.compile(r'(?<![^\t\r\n])"(?:[^"]++|"")*+(?:"(?![^\t\r\n])|\Z)')
_UNPAIRED_QUOTE = 'The row has a quote that does not pair. Write "" for a quote inside a cell.'


class CsvFormat(FileFormat):
    """A header, which title rows may precede, and rows. Positions are byte offsets.

    Args:
        delimiters: the candidate delimiters, in order of preference.
    """

    def __init__(self, delimiters: str) -> None:
        self._delimiters = delimiters

    def read_rows(self, stream: IO[bytes], position: int, fields: Fields) -> Iterator[Row]:
        csv.field_size_limit(MAX_ROW_BYTES)
        sample = stream.read(_QUOTING_SAMPLE_BYTES).decode("utf-8-sig", "replace")
        stream.seek(0)
        lines = _LineReader(stream)
        first_lines, end_offsets = [], []
        for line in islice(lines, MAX_HEADER_LINES):
            first_lines.append(line)
            end_offsets.append(lines.start_row())
        if header := find_header(first_lines, self._delimiters, fields):
            lines.seek(max(position, end_offsets[header.end_line - 1]))
            yield from _RowParser(lines, header, fields, sample).parse_rows()


class _LineReader:
    """Iterates over lines and tracks their byte offset. It can rewind to a row's second line."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._text = io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="")
        self._pushed_back: deque[str] = deque()
        self._row_lines: list[str] = []
        self._row_start = self.position = 0

    def seek(self, position: int) -> None:
        self.position = self._text.seek(position)

    def start_row(self) -> int:
        self._row_lines, self._row_start = [], self.position
        return self.position

    def get_row_lines(self) -> list[str]:
        return [line.removeprefix("\ufeff") for line in self._row_lines]

    def rewind_to_second_line(self) -> None:
        self._pushed_back.extendleft(reversed(self._row_lines[1:]))
        self.position = self._row_start + _count_bytes(self._row_lines[0])

    def __iter__(self) -> _LineReader:
        return self

    def __next__(self) -> str:
        if self._pushed_back:
            line = self._pushed_back.popleft()
        elif not (line := self._text.readline(MAX_ROW_BYTES + 1)):
            raise StopIteration
        self._row_lines.append(line)
        self.position += _count_bytes(line)
        if self.position - self._row_start > MAX_ROW_BYTES:
            raise InputError(
                f"The row at byte {self._row_start:,} has more than {MAX_ROW_BYTES:,} bytes. "
                "Close its quotes, or split it."
            )
        return line.removeprefix("\ufeff")


class _RowParser:
    """Parses the rows below `header`. `sample` is the start of the file."""

    def __init__(self, lines: _LineReader, header: Header, fields: Fields, sample: str) -> None:
        self._lines, self._header, self._fields = lines, header, fields
        self._is_tsv = header.delimiter == "\t"
        # A writer that quotes cells leaves no quote outside a quoted cell.
        self._has_literal_quotes = self._is_tsv and '"' in _QUOTED_TSV_CELL_PATTERN.sub("", sample)

    def parse_rows(self) -> Iterator[Row]:
        """Yield rows numbered as pandas numbers them: `,,` is a row, and a blank line is not."""
        lines, delimiter = self._lines, self._header.delimiter
        reader = csv.reader(
            lines, delimiter=delimiter, skipinitialspace=not self._is_tsv, strict=True
        )
        # Spreadsheets append empty rows, so these count only once a row with content follows.
        empty_row_offsets: list[int] = []
        while True:
            start = lines.start_row()
            try:
                cells: list[str] | None = next(reader)
            except StopIteration:
                return
            except csv.Error:
                cells = None
            row_lines = lines.get_row_lines()
            if cells is None or (self._is_tsv and self._are_separate_rows(row_lines, cells)):
                # An open quote has consumed the next rows, which must not be lost with it.
                lines.rewind_to_second_line()
                cells = row_lines[0].rstrip("\r\n").split("\t") if self._is_tsv else None
            if cells is not None and not any(map(str.strip, cells)):
                if len(cells) > 1:
                    empty_row_offsets.append(start)
                    continue
                if not row_lines[0].strip():
                    continue
            for offset in empty_row_offsets:
                yield Row.from_error(offset, len(self._header.names), "The row is empty.")
            empty_row_offsets.clear()
            size = lines.position - start
            if cells is None:
                yield Row.from_error(start, size, _UNPAIRED_QUOTE)
            else:
                yield Row(start, size, partial(self._decode_cells, cells, row_lines))

    def _are_separate_rows(self, row_lines: list[str], cells: list[str]) -> bool:
        """Return whether a multi-line TSV row is several rows of a writer that quotes nothing."""
        column_count = len(self._header.names)
        if len(row_lines) == 1 or column_count == 1:
            return False
        rows = [line.rstrip("\r\n").split("\t") for line in row_lines if line.strip("\r\n")]
        if not all(len(row) == column_count and row[0] for row in rows):
            return False
        # Numbered ids or dates in every line are unlikely inside one cell.
        shapes = (
            {re.sub(r"\d+", "0", cell) for cell in column} for column in zip(*rows, strict=True)
        )
        has_numbered_column = any(len(shape) == 1 and "0" in shape.pop() for shape in shapes)
        return self._has_literal_quotes or len(cells) != column_count or has_numbered_column

    def _decode_cells(self, cells: list[str], row_lines: list[str]) -> Values:
        names = self._header.names
        if any(map(_INVALID_BYTE_PATTERN.search, cells)):
            raise create_encoding_error(self._fields)
        if len(cells) != len(names):
            remedy = (
                f"Put quotes around cells that contain {self._header.delimiter!r}."
                if len(cells) > len(names)
                else "Add the missing cells, and put quotes around cells that contain a newline."
            )
            raise InputError(
                f"The row has {len(cells)} cells and the header has {len(names)}. {remedy}"
            )
        if [cell.strip() for cell in cells] == names:
            raise InputError("The row repeats the header.")
        if not (self._is_tsv or self._header.is_padded):
            cells = self._restore_leading_spaces(cells, row_lines)
        # An unnamed column gets pandas' name for it, and is absent from rows where it is empty.
        return {
            name or f"Unnamed: {index}": cell
            for index, (name, cell) in enumerate(zip(names, cells, strict=True))
            if name or cell
        }

    def _restore_leading_spaces(self, cells: list[str], row_lines: list[str]) -> list[str]:
        """Undo `skipinitialspace` for unquoted cells, so that offsets and kept values are exact."""
        verbatim_cells = next(csv.reader(row_lines, delimiter=self._header.delimiter))
        if len(verbatim_cells) != len(cells):
            return cells
        return [
            verbatim if verbatim.lstrip(" ") == cell else cell
            for verbatim, cell in zip(verbatim_cells, cells, strict=True)
        ]


def _count_bytes(line: str) -> int:
    return len(line.encode(errors="surrogateescape"))
