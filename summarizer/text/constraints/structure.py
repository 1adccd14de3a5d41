"""Which sentences are statements, and which are boilerplate: captions, bylines and links."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from summarizer.text.constraints.key_sections import (
    find_sections,
    is_correspondence,
    normalize_sentences,
)
from summarizer.text.document import Document
from summarizer.text.formatting import CLOSING_MARKS, TERMINAL_PUNCTUATION
from summarizer.text.markup import FOOTNOTE_MARK, PADDING, mask_html
from summarizer.text.segmentation.blocks import BULLET
from summarizer.text.structured_text import BlockKind

_PICTURE = r"(?:photo(?:graph)?s?|picture|image|video)"
_SIDE = r"(?:left|right|cent(?:re|er))"
_POSITION = rf"(?:{_SIDE}|above|below|inset)"
_FIGURE = r"(?:fig(?:ure|\.)|table) ?\d++"
_LINK = r"(?:related|(?:read|see) (?:more|also|next))"
_BOILERPLATE_PREFIX = re.compile(
    rf"\W*+(?:(?:{_PICTURE}|{_FIGURE}|{_LINK}|editor\S* note|read|watch|published|updated) ?:"
    rf"|{_FIGURE} [a-z]++(?<=s)|{_PICTURE} by\b|pictured\b"
    rf"|(?:in )?this (?:\S+ ){{0,4}}{_PICTURE}(?:,| \w+ed\b)"
    r"|(?:click|scroll|sign up|subscribe) \w{2,7}\b|copyright\W++(?:c\W++)?\d"
    r"|follow [^.]{0,40}@|this \S+ .{0,40}\bconfidential|if you .{0,40}in error)"
)
_PICTURE_REFERENCE = re.compile(
    rf"[(,©](?:(?<=\()(?!see )(?:(?:\w++,? ){{0,2}}{_POSITION}\)|pictured\b|\w++ {_PICTURE}\))"
    rf"|(?<=,) (?:pictured\b|(?:\w++ from |far |top |front )?"
    rf"{_SIDE},(?<!, right,))"
    r"|(?<=©) ?\d)"
)
# ", right," is also a filler in speech, so it counts only after a name.
_NAME_ON_RIGHT = re.compile(r", right,(?<=[a-z], right,)")
_NAME_END = re.compile(r"[A-Z]\w++ [A-Z][\w'’-]++\Z")
_PHRASES = ("is pictured", "are pictured", "click here", "contributed to this", "rights reserved")
_CREDIT = re.compile(
    r"(?:\((?:[A-Z][\w.'’&-]*+ ?){1,5}(?:/ ?(?:[A-Z][\w.'’&-]*+,? ?){1,5}){1,3}\)"
    rf"|\(?(?i:{_PICTURE}|credit)(?::| by) [A-Z][^\n]{{1,60}}|©[^\n]{{1,60}})\Z"
)
_BYLINE = re.compile(r"(?:[A-Z]\w++ )?(?i:by):? (?:[A-Z][\w.'’-]*+ ){1,3}[A-Z][\w'’-]++")
_LOWERCASE_WORD = re.compile(r" [a-z]{4}")
_LINK_HEADING = re.compile(
    rf"\W*+(?:{_LINK}|(?:\w++ )?(?:stories|articles|links)|related (?:co\w++|news|posts)"
    r"|more (?:from|on|like)(?: \S+){1,3}|most (?:read|popular)|trending(?: \w++)?"
    r"|you m\w++ (?:also \w++(?: \w++){0,2}|like)|recommended(?: for you)?)\W*+",
    re.IGNORECASE,
)
_MAIL_HEADER = re.compile(r"^(?:[\w-]++: [^\n]*+\n){0,8}Subject: .*+(?:\n[\w-]++: .*+){0,8}", re.M)
_COURTESY = re.compile(r"(?:hi|hello|dear|good \w+ing|thanks?|let me know|(?:i )?hope)\b")
_BACK_MATTER_HEADING = re.compile(
    r"(?:references|bibliography|acknowledge?ments?|(?:table of )?contents)[:* ]*", re.IGNORECASE
)
# Some corpora add " ." to each line that had no terminal punctuation.
_TERMINATED = re.compile(
    rf"""(?:\S[{TERMINAL_PUNCTUATION}:]|["”’'])[ {re.escape(CLOSING_MARKS)}{PADDING}]*+"""
    rf"(?: ?{FOOTNOTE_MARK})*+\Z"
)
_DISPLAYED_KINDS = (BlockKind.CODE, BlockKind.TABLE, BlockKind.NAVIGATION)
_MAX_CAPTION_SENTENCES = 3
_MAX_HEADLINES = 10
_MAX_HEADLINE_WORDS = 16
_MAX_HEADING_CHARS = 50
_MIN_SPOKEN_WORDS = 5


def find_statements(document: Document) -> list[bool]:
    """Whether each sentence of `document` has the form of a statement: no heading or question."""
    text, sentences = mask_html(document.text), document.sentences
    is_terminated = [
        bool(_TERMINATED.search(text, max(sentence.end - 40, sentence.start), sentence.end))
        for sentence in sentences
    ]
    is_prose = 2 * sum(is_terminated) > len(sentences)
    flags = [
        not (sentence.fragment or text[sentence.end - 1] in "?？")
        and (
            terminated
            or not is_prose
            or sentence is sentences[-1]
            or (text[sentence.start] != "#" and bool(BULLET.match(text, sentence.start)))
        )
        for sentence, terminated in zip(sentences, is_terminated, strict=True)
    ]
    for block, indices in document.block_sentences:
        if block.kind is BlockKind.HEADING:
            flags[indices.start : indices.stop] = [False] * len(indices)
    return flags


def detect_boilerplate(document: Document) -> list[bool]:
    """Whether each sentence of `document` is a byline, caption, link, greeting or citation."""
    is_informal = is_correspondence(document.text)
    flags = [
        bool(_BOILERPLATE_PREFIX.match(sentence))
        or any(phrase in sentence for phrase in _PHRASES)
        or (_is_courtesy(sentence) if is_informal else bool(_PICTURE_REFERENCE.search(sentence)))
        for sentence in normalize_sentences(document)
    ]
    lines = group_lines(document)
    for indices in (
        *find_sections(_BACK_MATTER_HEADING, document),
        *_find_related_headlines(document, lines),
        *_find_mail_headers(document),
        *_find_interrupted_sentences(document),
        *(line for line in lines if _is_caption_or_byline(document, line)),
    ):
        flags[indices.start : indices.stop] = [True] * len(indices)
    return flags


def group_lines(document: Document) -> list[range]:
    """Group the sentences of `document` into ranges that no line break separates."""
    text, sentences = mask_html(document.text), document.sentences
    starts = [
        index
        for index, (previous, sentence) in enumerate(pairwise(sentences), 1)
        if text.find("\n", previous.end, sentence.start) >= 0
    ]
    return [range(*bounds) for bounds in pairwise([0, *starts, len(sentences)]) if sentences]


def _slice_line(document: Document, line: range) -> str:
    return document.text[document.sentences[line[0]].start : document.sentences[line[-1]].end]


def _is_caption_or_byline(document: Document, line: range) -> bool:
    if len(line) > _MAX_CAPTION_SENTENCES:
        return False
    content = _slice_line(document, line)
    if content[-1] not in ".!?" and _CREDIT.search(content, max(0, len(content) - 100)):
        return True
    if len(line) > 1:
        return False
    if byline := _BYLINE.match(content):
        return content[-1] != "." or not _LOWERCASE_WORD.search(content, byline.end())
    position = _NAME_ON_RIGHT.search(content)
    return bool(position and _NAME_END.search(content[: position.start()][-60:]))


def _find_related_headlines(document: Document, lines: list[range]) -> Iterator[range]:
    """Yield the sentences of each link heading and of the evenly spaced headlines under it."""
    text, sentences = document.text, document.sentences
    for index, line in enumerate(lines):
        heading = _slice_line(document, line)
        if len(heading) > _MAX_HEADING_CHARS or not _LINK_HEADING.fullmatch(heading):
            continue
        stop, first_style = line.stop, None
        for headline in lines[index + 1 : index + 1 + _MAX_HEADLINES]:
            content = _slice_line(document, headline)
            spacing = text.count("\n", sentences[stop - 1].end, sentences[stop].start)
            # Body text resumes where the spacing grows or the final punctuation changes.
            style = (spacing, content[-1] == ".")
            first_style = first_style or style
            if len(headline) > 1 or len(content.split()) > _MAX_HEADLINE_WORDS:
                break
            if style[0] > first_style[0] or style[1] > first_style[1]:
                break
            stop = headline.stop
        yield range(line.start, stop)


def _find_mail_headers(document: Document) -> Iterator[range]:
    if "Subject: " not in document.text:
        return
    starts = [sentence.start for sentence in document.sentences]
    for header in _MAIL_HEADER.finditer(document.text):
        yield range(bisect_left(starts, header.start()), bisect_left(starts, header.end()))


def _find_interrupted_sentences(document: Document) -> Iterator[range]:
    """Yield both parts of each sentence that a code block or a table completes or divides."""
    text = document.text
    open_sentence, is_interrupted = range(0), False
    for block, indices in document.block_sentences:
        if block.kind in _DISPLAYED_KINDS:
            yield open_sentence
            is_interrupted = bool(open_sentence)
        elif indices:
            if is_interrupted and text[block.start].islower():
                yield indices[:1]
            is_heading = block.kind is BlockKind.HEADING
            if is_heading and text.endswith(":", 0, document.sentences[indices[0] - 1].end):
                yield open_sentence  # What it announces was an image, or was not extracted.
            ending = document.get_text(document.sentences[indices[-1]]).rstrip(CLOSING_MARKS)
            is_closed = is_heading or ending.endswith((".", "!", "?"))
            open_sentence, is_interrupted = range(0) if is_closed else indices[-1:], False


def _is_courtesy(sentence: str) -> bool:
    words = sentence.partition(": ")[2] or sentence
    return bool(_COURTESY.match(words)) or len(words.split()) < _MIN_SPOKEN_WORDS
