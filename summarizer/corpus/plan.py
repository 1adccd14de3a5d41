"""Work unit planning: large files are split, and small files are grouped."""

import random
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from summarizer.batching import pack_by_length
from summarizer.corpus.fields import Fields
from summarizer.corpus.formats.registry import get_format, open_rows
from summarizer.corpus.formats.rows import UnreadableFileError
from summarizer.corpus.formats.streams import detect_compression
from summarizer.corpus.options import InputOptions
from summarizer.corpus.reader import FileSplit, Record, RecordReader
from summarizer.corpus.scanner import FileScanner
from summarizer.io.storage import File

# At least about 60 articles, so that a small job keeps its workers busy to the end, and at most
# 4,000, so that a lost worker costs two minutes.
MIN_UNIT_BYTES = 200_000
MAX_UNIT_BYTES = 16_000_000
_TARGET_UNIT_COUNT = 1_000
# Each row has a fixed cost in memory and time, however short it is.
_MIN_ROW_BYTES = 200
_SAMPLE_GROUP_BYTES = 40_000_000
# Only chooses the target size of a work unit. Compressed files are measured by reading them.
_TYPICAL_COMPRESSION_RATIO = 3


@dataclass(frozen=True, slots=True)
class WorkUnit:
    """The rows that one worker turns into one part file. Attribute names are stored keys.

    Attributes:
        number: the index in the plan, and the number of the part file.
        pieces: the file splits, in input order.
        size: the approximate decompressed size in bytes.
    """

    number: int
    pieces: list[FileSplit]
    size: int


def plan_units(
    files: list[File],
    fields: Fields,
    *,
    limit: int | None = None,
    first_number: int = 0,
    scanner: FileScanner | None = None,
) -> list[WorkUnit]:
    """Assign every row of `files` to exactly one work unit.

    Args:
        files: the input files, in order.
        fields: what is read from them.
        limit: the maximum number of rows, or None for all.
        first_number: the number of the first work unit.
        scanner: reads the files that are large or compressed. By default, this process does.
    """
    if limit is None:
        total_bytes = sum(_estimate_size(file, fields) for file in files)
        target_bytes = min(max(total_bytes // _TARGET_UNIT_COUNT, MIN_UNIT_BYTES), MAX_UNIT_BYTES)
        sized_splits = _split_all_files(files, fields, target_bytes, scanner or FileScanner())
    else:
        target_bytes = MIN_UNIT_BYTES
        sized_splits = _split_first_rows(files, fields, target_bytes, limit)
    units: list[WorkUnit] = []
    for split, size in sized_splits:
        if units and units[-1].size + size <= target_bytes:
            units[-1].pieces.append(split)
            units[-1] = replace(units[-1], size=units[-1].size + size)
        else:
            units.append(WorkUnit(first_number + len(units), [split], size))
    return units


def get_max_row_count(units: Iterable[WorkUnit], options: InputOptions | None = None) -> int:
    """Return an upper bound on the number of rows in `units`, which are read with `options`.

    It is exact unless a work unit has small multi-row files. Planning does not read those, so each
    byte of such a work unit counts as a row.
    """
    input_format = options.input_format if options else None
    row_count = 0
    for unit in units:
        row_count += sum(split.rows or 0 for split in unit.pieces)
        uncounted = [split.file for split in unit.pieces if split.rows is None]
        are_documents = all(get_format(uri, input_format).is_single_document for uri in uncounted)
        row_count += len(uncounted) if are_documents else unit.size
    return row_count


def sample_records(units: list[WorkUnit], fields: Fields) -> Iterator[Record]:
    """Yield the records of `units` in a seeded order of work units, so any prefix is a sample."""
    shuffled, reader = random.Random(0).sample(units, len(units)), RecordReader(fields)
    # Each group is read in input order, which avoids many passes over a compressed file.
    for group in pack_by_length((unit.size for unit in shuffled), _SAMPLE_GROUP_BYTES):
        for unit in sorted(shuffled[group.start : group.stop], key=lambda unit: unit.number):
            with suppress(UnreadableFileError):  # The worker for this unit reports it.
                yield from reader.read_unit(unit.pieces)


def _is_compressed(file: File, fields: Fields) -> bool:
    file_format = get_format(file.uri, fields.input_options.input_format)
    return file_format.is_compressed or bool(detect_compression(file.uri))


def _estimate_size(file: File, fields: Fields) -> int:
    ratio = _TYPICAL_COMPRESSION_RATIO if _is_compressed(file, fields) else 1
    return max(file.size * ratio, _MIN_ROW_BYTES)


def _split_all_files(
    files: list[File], fields: Fields, target_bytes: int, scanner: FileScanner
) -> Iterator[tuple[FileSplit, int]]:
    scanned = [file for file in files if file.size > target_bytes or _is_compressed(file, fields)]
    results = scanner.map_files(partial(_split_file, fields, target_bytes, None), scanned)
    splits_by_file = dict(zip(scanned, results, strict=True))
    for file in files:
        if file in splits_by_file:
            yield from splits_by_file[file]
        else:
            yield FileSplit(file.uri), _estimate_size(file, fields)


def _split_first_rows(
    files: list[File], fields: Fields, target_bytes: int, limit: int
) -> Iterator[tuple[FileSplit, int]]:
    for file in files:
        if limit <= 0:
            return
        for split, size in _split_file(fields, target_bytes, limit, file):
            limit -= split.rows or 0
            yield split, size


def _split_file(
    fields: Fields, target_bytes: int, limit: int | None, file: File
) -> list[tuple[FileSplit, int]]:
    """Cut the first `limit` rows of `file` into splits of about `target_bytes`, with each size."""
    splits = []
    first_row = position = row_count = size = 0
    try:
        with open_rows(file.uri, fields) as rows:
            for row in islice(rows, limit):
                if size >= target_bytes:
                    splits.append((FileSplit(file.uri, first_row, position, row_count), size))
                    first_row, position, row_count, size = first_row + row_count, row.position, 0, 0
                row_count, size = row_count + 1, size + max(row.size, _MIN_ROW_BYTES)
    except UnreadableFileError:
        if splits or limit is not None or _estimate_size(file, fields) > target_bytes:
            raise
        # The worker reports a small unreadable file, and the other work units still run.
        return [(FileSplit(file.uri), _estimate_size(file, fields))]
    if row_count:
        splits.append((FileSplit(file.uri, first_row, position, row_count), size))
    return splits
