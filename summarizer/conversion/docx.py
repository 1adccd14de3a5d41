"""Word documents, through python-docx."""

import io
import re
import zipfile
from collections.abc import Iterator

import docx
from docx.oxml.ns import qn
from docx.oxml.text.paragraph import CT_P
from docx.oxml.xmlchemy import BaseOxmlElement

from summarizer.conversion.builder import ParsedBlock, build_extracted_text, to_superscript
from summarizer.errors import InputError
from summarizer.text.structured_text import BlockKind, StructuredText

MAX_UNZIPPED_BYTES = 256_000_000
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_STYLE_KINDS = {
    re.compile(r"heading|^(?:sub)?title"): BlockKind.HEADING,
    re.compile(r"^list"): BlockKind.LIST_ITEM,
    re.compile(r"code|macro|preformatted|verbatim"): BlockKind.CODE,
    re.compile(r"caption"): BlockKind.CAPTION,
    re.compile(r"^(?:toc|index|table of)"): BlockKind.NAVIGATION,
    re.compile(r"bibliography"): BlockKind.REFERENCE,
    re.compile(r"^(?:header|footer)"): BlockKind.PAGE_MARGIN,
}
# Unlike `Paragraph.text`, this has tracked insertions, fields and content controls.
_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or ancestor::w:txbxContent)]"
_MAX_BOLD_HEADING_WORDS = 12


def convert_docx(data: bytes) -> StructuredText:
    """Convert the Word file `data`, with its tracked changes accepted."""
    if data.startswith(_OLE_SIGNATURE):
        raise InputError(
            "The Word file is encrypted, or is in the older .doc format. "
            "Save it as .docx without a password."
        )
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # zipfile never inflates a member beyond its declared size.
        if sum(member.file_size for member in archive.infolist()) > MAX_UNZIPPED_BYTES:
            raise InputError(f"The Word file unzips to more than {MAX_UNZIPPED_BYTES:,} bytes.")
    document = docx.Document(io.BytesIO(data))
    style_names = {style.style_id: (style.name or "").lower() for style in document.styles}
    return build_extracted_text(_read_blocks(document.element.body, style_names))


def _read_blocks(parent: BaseOxmlElement, style_names: dict[str, str]) -> Iterator[ParsedBlock]:
    for element in parent:
        if isinstance(element, CT_P):
            yield _read_paragraph(element, style_names.get(element.style or "", ""))
        elif element.tag == qn("w:tbl"):
            rows = (
                "\t".join(cell.text for cell in row.iter(qn("w:p")))
                for row in element.iterchildren(qn("w:tr"))
            )
            yield ParsedBlock(BlockKind.TABLE, "\n".join(rows))
        else:  # A content control wraps paragraphs.
            yield from _read_blocks(element, style_names)


def _read_paragraph(paragraph: CT_P, style_name: str) -> ParsedBlock:
    parts, is_bold = [], True
    for run in paragraph.xpath(_RUNS):
        properties, text = run.rPr, run.text
        if properties is None:
            is_bold &= not text.strip()
        elif _is_enabled(properties.vanish) or _is_enabled(properties.strike):
            continue
        else:
            is_bold &= _is_enabled(properties.b) or not text.strip()
            text = to_superscript(text) if properties.superscript else text
        parts.append(text)
    text = "".join(parts).strip()
    kinds = (kind for pattern, kind in _STYLE_KINDS.items() if pattern.search(style_name))
    kind = next(kinds, BlockKind.PARAGRAPH)
    level = int(style_name[-1]) if style_name[-1:].isdecimal() else 1
    list_depths = paragraph.xpath("./w:pPr/w:numPr[w:numId/@w:val != '0']/w:ilvl/@w:val")
    if list_depths and kind in (BlockKind.PARAGRAPH, BlockKind.LIST_ITEM):
        return ParsedBlock(BlockKind.LIST_ITEM, text, int(list_depths[0]) + 1)
    is_short = text[-1:].isalnum() and len(text.split()) <= _MAX_BOLD_HEADING_WORDS
    if kind is BlockKind.PARAGRAPH and is_bold and is_short:
        return ParsedBlock(BlockKind.HEADING, text, 2)
    return ParsedBlock(kind, text, level if kind in (BlockKind.HEADING, BlockKind.LIST_ITEM) else 0)


def _is_enabled(toggle: BaseOxmlElement | None) -> bool:
    return toggle is not None and bool(toggle.val)
