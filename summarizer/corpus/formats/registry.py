"""The table of input formats, and opening a file with the right one."""

import csv
import errno
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from summarizer.corpus.fields import Fields
from summarizer.corpus.formats.csv import CsvFormat
from summarizer.corpus.formats.documents import BinaryFormat, HtmlFormat, MarkupFormat
from summarizer.corpus.formats.json import JsonFormat
from summarizer.corpus.formats.jsonl import JsonLinesFormat
from summarizer.corpus.formats.parquet import ParquetFormat
from summarizer.corpus.formats.rows import FileFormat, Row, UnreadableFileError
from summarizer.corpus.formats.story import StoryFormat
from summarizer.corpus.formats.streams import (
    STANDARD_INPUT,
    detect_compression,
    open_decompressed,
    transcode_to_utf8,
)
from summarizer.corpus.formats.txt import TextFormat
from summarizer.corpus.formats.wet import WetFormat
from summarizer.errors import InputError, StorageAccessError

FORMATS: dict[str, FileFormat] = {
    "txt": TextFormat(),
    "story": StoryFormat(),
    "jsonl": JsonLinesFormat(),
    "ndjson": JsonLinesFormat(),
    "json": JsonFormat(),
    "csv": CsvFormat(",;\t|"),
    "tsv": CsvFormat("\t"),
    "parquet": ParquetFormat(),
    "wet": WetFormat(),
    "md": MarkupFormat("Markdown"),
    "markdown": MarkupFormat("Markdown"),
    "html": HtmlFormat(),
    "htm": HtmlFormat(),
    "pdf": BinaryFormat("PDF"),
    "docx": BinaryFormat("DOCX"),
    "eml": BinaryFormat("EML"),
    "srt": MarkupFormat("SRT"),
    "vtt": MarkupFormat("WebVTT"),
}
"""Each key is a file extension and a value of `--input-format`."""

_PREFIX_BYTES = 4096
_MAX_NUL_FRACTION = 0.02
# These only explain why a file is refused. They never select a reader.
_BINARY_SIGNATURES = {
    rb"\x1f\x8b": "It is gzip-compressed. Decompress it, or add .gz to its name.",
    rb"\x28\xb5\x2f\xfd": "It is zstd-compressed. Decompress it, or add .zst to its name.",
    rb"BZh\d1AY&SY": "It is bzip2-compressed. Decompress it.",
    rb"\xfd7zXZ\x00": "It is xz-compressed. Decompress it.",
    rb"PK\x03\x04": "It is a ZIP archive. Extract it, or pass --input-format docx for a Word file.",
    rb"PAR1\x15": "It is a Parquet file. Pass --input-format parquet.",
    rb"%PDF-\d": "It is a PDF file. Pass --input-format pdf.",
    rb"(?s).{257}ustar[\x00 ]": "It is a tar archive. Extract it.",
}


def detect_format_name(uri: str, input_format: str | None = None) -> str | None:
    """Return `input_format` if given, else the key of `FORMATS` that `uri` ends in, else None."""
    if input_format:
        return input_format
    if uri == STANDARD_INPUT:
        return "txt"
    _, dot, extension = uri.lower().removesuffix(detect_compression(uri)).rpartition(".")
    return extension if dot and extension in FORMATS else None


def get_format(uri: str, input_format: str | None = None) -> FileFormat:
    """Return the reader for `input_format` if given, else for the extension of `uri`."""
    name = detect_format_name(uri, input_format)
    if name not in FORMATS:
        problem = f"Unknown format {name!r}" if name else f"Cannot tell the format of {uri}"
        raise InputError(f"{problem}. Pass --input-format with one of: {', '.join(FORMATS)}.")
    return FORMATS[name]


@contextmanager
def open_content(uri: str, fields: Fields) -> Iterator[IO[bytes]]:
    """Open the decompressed bytes of `uri`, whose format `fields` may override.

    Raises:
        UnreadableFileError: for any fault in the file's content while it is open.
    """
    input_format = fields.input_options.input_format
    file_format = get_format(uri, input_format)
    try:
        with open_decompressed(uri) as stream:
            if file_format.is_text or not detect_compression(uri):
                yield stream
                return
            with tempfile.TemporaryFile() as spool:  # Binary formats need random access.
                shutil.copyfileobj(stream, spool)
                spool.seek(0)
                yield spool
    except StorageAccessError:
        raise
    except (ValueError, EOFError, OSError, csv.Error) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT, errno.EACCES):
            raise  # A fault of the disk, not of the file.
        name, cause = detect_format_name(uri, input_format), str(error).strip().rstrip(".")
        raise UnreadableFileError(f"Cannot read {uri} as {name}: {cause}.") from None


@contextmanager
def open_rows(uri: str, fields: Fields, position: int = 0) -> Iterator[Iterator[Row]]:
    """Open `uri` as an iterator over its rows, which must be decoded in order.

    Args:
        uri: a file, or "-" for standard input.
        fields: the columns in use, and the encoding and format.
        position: the `Row.position` of the first row to yield.
    """
    options = fields.input_options
    file_format = get_format(uri, options.input_format)
    with open_content(uri, fields) as stream:
        problem = None
        if file_format.is_text and position == 0:
            problem = _explain_binary_content(stream.read(_PREFIX_BYTES), options.encoding)
            stream.seek(0)
        if file_format.is_text and options.encoding:
            stream = transcode_to_utf8(stream, options.encoding)
        if not problem:
            yield file_format.read_rows(stream, position, fields)
        elif file_format.is_single_document:
            yield iter([Row.from_error(0, 0, problem)])
        else:
            raise InputError(problem)


def _explain_binary_content(prefix: bytes, encoding: str | None) -> str | None:
    """Return why a file that starts with `prefix` is not text in `encoding`, or None if it is."""
    for signature, explanation in _BINARY_SIGNATURES.items():
        if re.match(signature, prefix):
            return explanation
    if not (encoding or "").startswith(("utf-16", "utf-32")):
        if prefix.startswith((b"\xff\xfe\0\0", b"\0\0\xfe\xff")):
            return "It starts with a UTF-32 byte order mark. Pass --encoding utf-32."
        if prefix.startswith((b"\xff\xfe", b"\xfe\xff")):
            return "It starts with a UTF-16 byte order mark. Pass --encoding utf-16."
        if prefix.count(0) > max(_MAX_NUL_FRACTION * len(prefix), 1):
            return (
                f"It has NUL bytes, so it is not {encoding or 'UTF-8'} text. If it is UTF-16, "
                "pass --encoding utf-16-le or --encoding utf-16-be."
            )
    return None
