"""Files that each hold one document in a markup or binary format."""

from dataclasses import dataclass

from summarizer.conversion.converter import convert_document
from summarizer.corpus.fields import Fields, Values
from summarizer.corpus.formats.rows import DocumentFormat, decode_text
from summarizer.text.document import validate_text


@dataclass(frozen=True)
class MarkupFormat(DocumentFormat):
    """A text file, which is converted from `format_name` to the field `text`."""

    format_name: str

    def parse_document(self, data: bytes, fields: Fields) -> Values:
        return {
            "text": convert_document(self.format_name, validate_text(decode_text(data, fields)))
        }


class HtmlFormat(DocumentFormat):
    """A web page, which may declare its own encoding. It is converted to the field `text`."""

    def parse_document(self, data: bytes, fields: Fields) -> Values:
        content = decode_text(data, fields) if fields.input_options.encoding else data
        return {"text": convert_document("HTML", content)}


@dataclass(frozen=True)
class BinaryFormat(DocumentFormat):
    """A file that `--encoding` does not apply to. It is converted from `format_name` to `text`."""

    is_text = False
    format_name: str

    def parse_document(self, data: bytes, fields: Fields) -> Values:
        return {"text": convert_document(self.format_name, data)}
