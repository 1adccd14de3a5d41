"""Plain text files."""

from summarizer.corpus.fields import Fields, Values
from summarizer.corpus.formats.rows import DocumentFormat, decode_text


class TextFormat(DocumentFormat):
    """The whole file is the field `text`."""

    def parse_document(self, data: bytes, fields: Fields) -> Values:
        return {"text": decode_text(data, fields)}
