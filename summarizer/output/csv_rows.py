"""Output rows as CSV, in which a spreadsheet evaluates no text as a formula.

A string is written as it is, null as an unquoted empty cell, and any other value as JSON.
"""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

# Text that already has the escape gets another, so that removing one always restores the text.
_FORMULA_PATTERN = re.compile(r"'*+(?:[\t\r\n]|\s*+[-=+@－＝＋＠])")
_PARSED_BATCH_ROWS = 500


def format_csv_header(column_names: Sequence[str]) -> str:
    """Return the header line for `column_names`, which can come from the input too."""
    return _format_lines([column_names])


def format_csv_rows(rows: Iterable[Mapping[str, Any]], column_names: Sequence[str]) -> str:
    """Return the values `column_names` of `rows` as CSV lines. A missing value is null."""
    return _format_lines([row.get(name) for name in column_names] for row in rows)


def parse_csv_table(data: bytes, schema: pa.Schema) -> pa.Table:
    """Read the columns `schema` of the CSV file `data`. A missing column is null.

    Raises:
        ValueError: if `data` is malformed.
    """
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    cells = arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(block_size=len(data) + 1, use_threads=False),
        arrow_csv.ParseOptions(newlines_in_values=True),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(schema.names, pa.string()),
            include_columns=schema.names,
            include_missing_columns=True,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    parsers: list[Callable[[str], Any]] = [
        _unescape_text if field.type == pa.string() else json.loads for field in schema
    ]
    batches = []
    for batch in cells.to_batches(_PARSED_BATCH_ROWS):
        columns = [
            [cell and parse(cell) for cell in column.to_pylist()]
            for parse, column in zip(parsers, batch.columns, strict=True)
        ]
        batches.append(pa.record_batch(columns, schema=schema))
    return pa.Table.from_batches(batches, schema)


def _format_lines(rows: Iterable[Sequence[Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NOTNULL, lineterminator="\n")
    writer.writerows(map(_format_cell, row) for row in rows)
    # UTF-8 has no unpaired surrogates.
    return buffer.getvalue().encode(errors="backslashreplace").decode()


def _format_cell(value: Any) -> str | None:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA_PATTERN.match(value) else value
    return None if value is None else json.dumps(value)


def _unescape_text(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA_PATTERN.match(cell) else cell
