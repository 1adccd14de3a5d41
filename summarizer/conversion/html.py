"""HTML. trafilatura finds the main content of a page, and a fragment is read whole."""

import re

import lxml.html
from lxml import etree

from summarizer.conversion.builder import ParsedBlock, build_extracted_text, to_superscript
from summarizer.errors import InputError
from summarizer.text.structured_text import BlockKind, StructuredText

MAX_DEPTH = 256
"""The nesting depth at which libxml2 stops reading."""

_PAGE_TAG = re.compile(r"<(?:html|body|head|!doctype)\b", re.IGNORECASE)
_DECLARED_CHARSET = re.compile(rb"<meta[^>]{0,200}?charset\s*=\s*[\"']?([\w-]+)", re.IGNORECASE)
_INVISIBLE_ELEMENTS = (
    "//script[not(@type='application/ld+json')] | //style | //template | //del | //s | //strike"
    " | //body//*[@hidden and @hidden!='until-found'] | //sup[a]"
    " | //a[starts-with(@href, '#') and string-length() = 1 and contains('#¶§🔗', .)]"
)
# Each table has the tags of HTML, followed by those of trafilatura's output.
_EXCLUDED_TAGS = {
    "pre": BlockKind.CODE,
    "table": BlockKind.TABLE,
    "figure": BlockKind.CAPTION,
    "nav": BlockKind.NAVIGATION,
    "aside": BlockKind.NAVIGATION,
    "select": BlockKind.NAVIGATION,
    "button": BlockKind.NAVIGATION,
    "footer": BlockKind.PAGE_MARGIN,
}
_HEADING_TAGS = {"h1", "h2", "h3", "h4", "h5", "h6", "head"}
_LIST_TAGS = {"ul", "ol", "list"}
_ITEM_TAGS = {"li", "item"}
_LINE_BREAK_TAGS = {"br", "lb"}
_CELL_TAGS = {"td", "th", "cell"}
_BLOCK_TAGS = {
    *"p div section article main header blockquote center address details summary".split(),
    *"dl dt dd hr table tr quote row".split(),
    *_HEADING_TAGS | _LIST_TAGS | _ITEM_TAGS | _CELL_TAGS,
}
_MIN_LAYOUT_CELL_CHARS = 400
_MIN_LONG_PAGE_CHARS = 50_000
_WHITE_SPACE = re.compile(r"\s++")


def convert_html(html: str | bytes) -> StructuredText:
    """Convert a page or a fragment of `html`. Bytes are UTF-8, or else in the declared charset."""
    html = html if isinstance(html, str) else _decode_page(html)
    body = parse_html(html)
    content = _extract_main_content(body) if _PAGE_TAG.search(html) else body
    return build_extracted_text(read_blocks(content))


def _extract_main_content(body: lxml.html.HtmlElement) -> etree._Element:
    import trafilatura  # Slow to import, and not needed for a fragment.

    # `fast` skips the fallback extractors, whose time grows faster than the page. They are not
    # needed if most of a long page's paragraphs are found without them.
    char_count = sum(len(paragraph.text or "") for paragraph in body.iter("p"))
    for fast in (True, False) if char_count >= _MIN_LONG_PAGE_CHARS else (False,):
        content = trafilatura.bare_extraction(body.getparent(), include_comments=False, fast=fast)
        if isinstance(content, trafilatura.settings.Document) and (
            not fast or 2 * sum(map(len, content.body.itertext())) > char_count
        ):
            return content.body
    raise InputError("There is nothing to summarize: the page has no main text.")


def parse_html(html: str) -> lxml.html.HtmlElement:
    """Return the `<body>` of `html` without its invisible elements."""
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(html.encode(errors="replace"), parser)
    if any(error.type == etree.ErrorTypes.ERR_RESOURCE_LIMIT for error in parser.error_log):
        raise InputError(
            f"The HTML is nested more than {MAX_DEPTH} levels deep, or has a value over 10 MB."
        )
    if root is None or root.find("body") is None:
        raise InputError("There is nothing to summarize: the HTML has no text.")
    for element in root.xpath(_INVISIBLE_ELEMENTS):
        element.drop_tree()
    for element in root.iter("sup"):
        element.text = to_superscript(element.text or "")
    for element in list(root.iter("q")):
        element.text, element.tail = f"“{element.text or ''}", f"”{element.tail or ''}"
        element.drop_tag()
    return root.find("body")


def read_blocks(root: etree._Element) -> list[ParsedBlock]:
    """Return the blocks inside `root`, an element of HTML or of trafilatura's output."""
    reader = _BlockReader()
    reader.read_element(root)
    reader.finish_block()
    return reader.blocks


def _decode_page(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        declared = _DECLARED_CHARSET.search(data)
        charset = declared[1].decode().lower() if declared else "cp1252"
    try:
        # The HTML standard reads Latin-1 as Windows-1252, which is also its default.
        return data.decode("cp1252" if charset == "iso-8859-1" else charset, errors="replace")
    except LookupError:
        raise InputError(f"The page has the unknown charset {charset}. Pass --encoding.") from None


def _get_excluded_kind(element: etree._Element) -> BlockKind | None:
    if element.tag == "table":
        cells = element.iter(*_CELL_TAGS)
        # Older pages and e-mail use tables for layout.
        if any(len("".join(cell.itertext())) >= _MIN_LAYOUT_CELL_CHARS for cell in cells):
            return None
    if element.get("rend") == "pre" or (element.tag == "code" and _is_code_block(element)):
        return BlockKind.CODE
    return _EXCLUDED_TAGS.get(element.tag)


def _is_code_block(code: etree._Element) -> bool:
    """Whether `code` is all of its line, unlike a name in a sentence."""
    parent, previous = code.getparent(), code.getprevious()
    before = parent.text if previous is None else previous.tail
    is_alone = not f"{before or ''}{code.tail or ''}".strip()
    return is_alone and (parent.tag in ("body", "quote") or len(parent) == 1) and parent.tag != "a"


class _BlockReader:
    """Collects `blocks` from a tree of elements."""

    def __init__(self) -> None:
        self.blocks: list[ParsedBlock] = []
        self._parts: list[str] = []
        self._kind, self._level = BlockKind.PARAGRAPH, 0
        self._list_depth = 0

    def read_element(self, element: etree._Element) -> None:
        """Read `element` and its descendants, but not its tail."""
        tag = element.tag
        if tag == "script":
            return
        if kind := _get_excluded_kind(element):
            self.finish_block()
            separator = " " if kind is BlockKind.TABLE else ""
            self.blocks.append(ParsedBlock(kind, separator.join(element.itertext())))
            return
        if tag in _BLOCK_TAGS:
            self.finish_block()
        if tag in _HEADING_TAGS:
            rank = element.get("rend", tag)[-1]
            self._kind, self._level = BlockKind.HEADING, int(rank) if rank.isdecimal() else 2
        elif tag in _ITEM_TAGS and not element.get("rend", "").startswith(("dt", "dd")):
            self._kind, self._level = BlockKind.LIST_ITEM, max(self._list_depth, 1)
        elif tag in _LINE_BREAK_TAGS:
            self._parts.append("\n")
        self._list_depth += tag in _LIST_TAGS
        self._parts.append(_WHITE_SPACE.sub(" ", element.text or ""))
        for child in element:
            self.read_element(child)
            self._parts.append(_WHITE_SPACE.sub(" ", child.tail or ""))
        self._list_depth -= tag in _LIST_TAGS
        if tag in _BLOCK_TAGS:
            self.finish_block()
            self._kind, self._level = BlockKind.PARAGRAPH, 0

    def finish_block(self) -> None:
        """End the current block, if it has text. Two line breaks in a row end a paragraph."""
        text, self._parts = "".join(self._parts), []
        for paragraph in re.split(r"\n *\n", text):
            if paragraph.strip():
                self.blocks.append(ParsedBlock(self._kind, paragraph, self._level))
                self._kind, self._level = BlockKind.PARAGRAPH, 0
