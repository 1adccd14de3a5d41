"""E-mail messages, through the standard library's `email` package."""

import email.policy
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from email.message import EmailMessage
from itertools import groupby, pairwise

from summarizer.conversion.builder import ParsedBlock, build_extracted_text
from summarizer.errors import InputError
from summarizer.text.segmentation.blocks import BULLET, find_block_starts
from summarizer.text.structured_text import BlockKind, StructuredText

_QUOTED_HTML = (
    "//blockquote[@type='cite' or contains(@class, 'gmail_quote')] | //*[@class='yahoo_quoted']"
)
_SIGNATURE_HTML = "//*[contains(@class, '_signature') or contains(@class, 'moz-signature')]"
_ATTRIBUTION = re.compile(r"On [^\0]{5,300}\swrote:\s*|[^\n]{1,200} (?:wrote|writes):\s*")
_HEADER = re.compile(r"\W*(?:From|Sent|Date|To|Cc|Subject):\s|\W+(?:Original|Forwarded) [Mm]essage")
_HISTORY_START = re.compile(r"\W+Original Message|\W*From:\s", re.IGNORECASE)
_FORWARD = re.compile(r"\s*fwd?:", re.IGNORECASE)
_SIGNATURE_START = re.compile(r"(?:--|Sent from my [\w ]{2,30})[ \t]*(?:\n|\Z)")
_SUBJECT_PREFIXES = re.compile(r"^(?:\s*(?:re|fwd?):)+", re.IGNORECASE)


def convert_email(data: bytes) -> StructuredText:
    """Convert the subject and the body of the message `data`. Attachments are not read."""
    message = email.message_from_bytes(data, policy=email.policy.default)
    body = message.get_body(("plain", "html"))
    if not isinstance(body, EmailMessage):
        raise InputError("There is nothing to summarize: the message has no text or HTML body.")
    # Without a charset, `email` assumes ASCII, of which UTF-8 is a superset.
    if not body.get_content_charset():
        body.set_param("charset", "utf-8")
    read_body = _read_html_body if body.get_content_subtype() == "html" else _read_text_body
    subject = str(message["subject"] or "")
    body_blocks = read_body(body.get_content())
    blocks = list(_exclude_history(body_blocks, is_forward=bool(_FORWARD.match(subject))))
    if any(not block.kind.is_excluded and block.text.strip() for block in blocks):
        blocks.insert(0, ParsedBlock(BlockKind.HEADING, _SUBJECT_PREFIXES.sub("", subject), 1))
    return build_extracted_text(blocks)


def _read_html_body(html: str) -> list[ParsedBlock]:
    from summarizer.conversion.html import parse_html, read_blocks

    body = parse_html(html)
    for element in body.xpath(f"{_QUOTED_HTML} | {_SIGNATURE_HTML}"):
        element.drop_tree()
    for table in body.xpath("//table[@role='presentation' or .//table or .//p]"):
        table.tag = "div"  # Newsletters are laid out in tables.
    return read_blocks(body)


def _read_text_body(text: str) -> Iterator[ParsedBlock]:
    for is_quoted, lines in groupby(text.splitlines(), lambda line: line.lstrip()[:1] == ">"):
        passage = "\n".join(lines)
        if is_quoted:
            yield ParsedBlock(BlockKind.QUOTED_REPLY, passage)
            continue
        for paragraph in re.split(r"\n\s*\n|\n(?=-- ?\n|-+ ?Original Message)", passage):
            paragraph = paragraph.strip("\n")
            patterns = (_ATTRIBUTION.fullmatch, _HEADER.match, _SIGNATURE_START.match)
            if any(match(paragraph) for match in patterns):
                yield ParsedBlock(BlockKind.PARAGRAPH, paragraph)
            else:
                yield from _unwrap_lines(paragraph)


def _unwrap_lines(paragraph: str) -> Iterator[ParsedBlock]:
    """Yield the paragraphs and list items of the hard-wrapped `paragraph`."""
    starts = find_block_starts(paragraph, is_cased=True)
    for start, end in pairwise([*starts, len(paragraph)]):
        text = " ".join(paragraph[start:end].split())
        if bullet := BULLET.match(text):
            yield ParsedBlock(BlockKind.LIST_ITEM, text[bullet.end() :], 1)
        else:
            yield ParsedBlock(BlockKind.PARAGRAPH, text)


def _exclude_history(blocks: Iterable[ParsedBlock], *, is_forward: bool) -> Iterator[ParsedBlock]:
    """Retype the signature and the earlier messages among `blocks`.

    If `is_forward`, the first embedded message is the content, so only its header is excluded.
    """
    trailing_kind = None
    for block in blocks:
        text = block.text.strip()
        if _HISTORY_START.match(text) and not is_forward:
            trailing_kind = BlockKind.QUOTED_REPLY
        elif _SIGNATURE_START.match(text):
            trailing_kind = trailing_kind or BlockKind.METADATA
        elif _HEADER.match(text) and is_forward:
            trailing_kind, is_forward = None, "From:" not in text
        is_header = _HEADER.match(text) and ("\n" in text or "@" in text or text[0] == "-")
        kind = BlockKind.METADATA if is_header or _ATTRIBUTION.fullmatch(text) else block.kind
        yield replace(block, kind=trailing_kind or kind)
