"""The text lines of a PDF file with their positions and fonts, through pypdfium2."""

import ctypes
import math
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple
from unicodedata import normalize

import pypdfium2
import pypdfium2.raw as pdfium

from summarizer.errors import InputError

# PDFium replaces a hyphen at the end of a line, and the line break, with U+FFFE.
_LINE = re.compile(r"[^\s\ufffe](?:[^\r\n\ufffe]*[^\s\ufffe])?\ufffe?")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_BOLD_FONT = re.compile(rb"bold|black|-medi|cmbx|sfbx", re.IGNORECASE)
_MONOSPACE_FONT = re.compile(rb"courier|mono(?!type)|monl|consol|menlo|(?:cm|sf)\w*tt", re.I)
_ENCRYPTION_ERRORS = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
_SAMPLED_CHARS_PER_LINE = 5
_MIN_TEXT_PAGE_CHARS = 50


@dataclass(frozen=True, slots=True)
class PdfLine:
    """A line of `text` on page `page_index`. Coordinates are in points from the bottom left.

    `edge_distance` is the distance to the nearer of the page's top and bottom edges.
    """

    text: str
    page_index: int
    left: float
    right: float
    baseline: float
    edge_distance: float
    font_size: float
    is_bold: bool
    is_monospace: bool


class _Character(NamedTuple):
    x: float
    y: float
    font_size: float
    font_name: bytes


def read_pdf_lines(data: bytes) -> list[PdfLine]:
    """Return the lines of the PDF file `data`, or raise InputError if it has no readable text."""
    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in _ENCRYPTION_ERRORS:
            raise InputError("The PDF is encrypted. Save a copy without a password.") from None
        raise
    lines: list[PdfLine] = []
    image_page_count = 0
    with closing(document):
        page_count = len(document)
        for page_index in range(page_count):
            with closing(document[page_index]) as page:
                page_lines = list(_read_page(page, page_index))
                if sum(len(line.text) for line in page_lines) < _MIN_TEXT_PAGE_CHARS:
                    image_page_count += any(page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
            lines += page_lines
    if 2 * image_page_count > page_count:
        raise InputError(
            f"The PDF is scanned: {image_page_count} of its {page_count} pages are images without "
            "text. Run OCR on it first."
        )
    return lines


def _read_page(pdf_page: pypdfium2.PdfPage, page_index: int) -> Iterator[PdfLine]:
    page = pdf_page.get_textpage()
    _, bottom, _, top = pdf_page.get_bbox()
    # One character for each UTF-16 code unit, so that offsets are PDFium's text indices.
    text = re.sub(
        "[\U00010000-\U0010ffff]", _split_surrogates, page.get_text_range(errors="replace")
    )
    for match in _LINE.finditer(text):
        indices = [index for index in range(*match.span()) if text[index] != " "]
        step = max(len(indices) // (_SAMPLED_CHARS_PER_LINE - 1), 1)
        characters = [_read_character(page, index) for index in (*indices[:-1:step], indices[-1])]
        content = match[0].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        content = _LIGATURE.sub(lambda ligature: normalize("NFKC", ligature[0]), content)
        font_size = median(character.font_size for character in characters)
        baseline = median(character.y for character in characters)
        font_names = {character.font_name for character in characters}
        yield PdfLine(
            text=content.replace("\ufffe", "-"),
            page_index=page_index,
            left=characters[0].x,
            right=characters[-1].x + font_size / 2,
            baseline=baseline,
            edge_distance=min(top - baseline, baseline - bottom),
            font_size=round(font_size, 1),
            is_bold=all(map(_BOLD_FONT.search, font_names)),
            is_monospace=all(map(_MONOSPACE_FONT.search, font_names)),
        )


def _split_surrogates(match: re.Match[str]) -> str:
    high, low = divmod(ord(match[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def _read_character(page: pypdfium2.PdfTextPage, text_index: int) -> _Character:
    index = pdfium.FPDFText_GetCharIndexFromTextIndex(page, text_index)
    x, y, matrix = ctypes.c_double(), ctypes.c_double(), pdfium.FS_MATRIX()
    name = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetCharOrigin(page, index, x, y)
    pdfium.FPDFText_GetMatrix(page, index, matrix)
    pdfium.FPDFText_GetFontInfo(page, index, name, len(name), None)
    font_size = pdfium.FPDFText_GetFontSize(page, index) * math.hypot(matrix.c, matrix.d)
    return _Character(x.value, y.value, font_size, name.value)
