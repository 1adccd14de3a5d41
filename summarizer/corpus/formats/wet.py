"""Common Crawl's WET files: WARC records of the text of web pages, through warcio."""

from collections.abc import Iterator
from functools import partial
from typing import IO

from summarizer.conversion.web_text import convert_web_text
from summarizer.corpus.fields import Fields, Values
from summarizer.corpus.formats.rows import MAX_ROW_BYTES, FileFormat, Row

_HEADERS = {
    "id": "WARC-Record-ID",
    "url": "WARC-Target-URI",
    "date": "WARC-Date",
    "language": "WARC-Identified-Content-Language",
}


class WetFormat(FileFormat):
    """Each `conversion` record is a row of `text` and its headers. Positions are byte offsets."""

    def read_rows(self, stream: IO[bytes], position: int, fields: Fields) -> Iterator[Row]:
        from warcio.archiveiterator import WARCIterator
        from warcio.exceptions import ArchiveLoadFailed

        stream.seek(position)
        records = WARCIterator(stream)
        try:
            for record in records:
                if record.rec_type != "conversion":
                    continue
                data = record.raw_stream.read(MAX_ROW_BYTES + 1)
                offset = records.get_record_offset()
                if len(data) > MAX_ROW_BYTES:
                    yield Row.from_oversized(offset, len(data))
                elif len(data) != record.length:
                    yield Row.from_error(offset, len(data), "The WET record is truncated.")
                else:
                    values = {name: record.rec_headers[key] for name, key in _HEADERS.items()}
                    yield Row(offset, len(data), partial(_parse_record, data, values))
        except ArchiveLoadFailed:
            raise ValueError("a record does not start with a WARC header") from None


def _parse_record(data: bytes, headers: Values) -> Values:
    # Common Crawl writes UTF-8, but cuts long records at a byte limit.
    return headers | {"text": convert_web_text(data.decode(errors="replace"))}
