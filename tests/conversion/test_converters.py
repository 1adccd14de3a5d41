"""The blocks that each format is converted to, and the limits on conversion."""

import io
import zipfile
from email.message import EmailMessage

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf import FPDF
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from summarizer import InputError
from summarizer.conversion import docx as docx_conversion
from summarizer.conversion.converter import Converter, convert_document
from summarizer.conversion.email import convert_email
from summarizer.conversion.html import convert_html
from summarizer.conversion.markdown import convert_markdown
from summarizer.conversion.markup import detect_markup
from summarizer.conversion.pdf import convert_pdf
from summarizer.conversion.subtitles import convert_srt, convert_vtt
from summarizer.text.tokens import Tokens
from tests.conversion.writers import create_pdf, save_docx, write_html, write_text
from tests.samples import EXAMPLE_TEXTS

ARTICLE = [("Ferry", ["The ferry to Averby stops running on Monday. " * 4])]


def describe_blocks(text):
    """Return "KIND: PROSE" for each block of the `StructuredText`, or "KIND" if it is excluded."""
    return [f"{b.kind}: {text.prose[b.start : b.end]}".removesuffix(": ") for b in text.blocks]


def test_markdown_blocks_have_no_markup():
    source = (
        "\ufeff# Café *Lune*\r\n\r\n[![badge](a.svg)](b) [Docs](c)\r\n\r\n"
        "> It costs ~~€5~~ **€6** &amp; has\r\n> a [`<p>`](d) tag.[^1]\r\n\r\n"
        "1. One\r\n   - Two\r\n\r\n         indented code\r\n\r\n[^1]: A note.\r\n\r\n"
        "## References\r\n\r\nTesh wrote a book.\r\n"
    )
    text = convert_markdown(source)
    assert describe_blocks(text) == [
        "heading: Café Lune",
        "navigation",
        "paragraph: It costs  €6 & has a <p> tag.",
        "list_item: - One",
        "list_item: - Two",
        "code",
        *["reference"] * 3,
    ]
    assert [block.level for block in text.blocks[3:5]] == [1, 2]
    start, end = text.to_source_span(text.prose.index("€6"), text.prose.index(" has"))
    assert source[start:end] == "€6** &amp;"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"*_`>#-|[]\\\n\r\t 😀", "](u)", "\n\n", " ab ", " é "])))
def test_markdown_words_map_to_themselves(pieces):
    source = "Start " + "".join(pieces)
    try:
        text = convert_markdown(source)
    except InputError:
        return
    tokens = Tokens.from_text(text.prose)
    for word, start, end in zip(tokens.words, tokens.starts, tokens.ends, strict=True):
        if word in ("ab", "é"):
            assert word in source[slice(*text.to_source_span(start, end))]


def test_html_fragment_keeps_inline_meaning():
    text = convert_html(
        "<h3>Dose<a href='#dose'>¶</a></h3>"
        "<p>Take <del>5</del> 10<sup>6</sup> <code>units</code>,<sup><a>[1]</a></sup>"
        " <q>daily</q>.<br><br>Then rest.</p><p hidden>Hidden.</p><script>run()</script>"
        "<ul><li><p>One</p><ul><li>Two</li></ul></li></ul><pre>code</pre>"
        "<table><tr><td>A cell.</td></tr></table><figure>A caption.</figure>"
    )
    assert describe_blocks(text) == [
        "heading: Dose",
        "paragraph: Take 10⁶ units, “daily”.",
        "paragraph: Then rest.",
        "list_item: - One",
        "list_item: - Two",
        *("code", "table", "caption"),
    ]


def test_long_page_is_extracted_whole():
    article = [(f"Part {index}", [f"{ARTICLE[0][1][0]}It is {index}."]) for index in range(300)]
    assert convert_html(write_html(article)).prose == write_text(article).decode()


def test_html_is_decoded_with_its_declared_charset():
    page = '<meta charset="koi8-r"><p>Паром закрыт.</p>'.encode("koi8-r")
    assert convert_html(page).prose == "Паром закрыт."


def test_html_does_not_resolve_external_entities(tmp_path):
    (tmp_path / "private.txt").write_text("Private words.")
    doctype = f'<!DOCTYPE html [<!ENTITY e SYSTEM "{(tmp_path / "private.txt").as_uri()}">]>'
    page = f"{doctype}<html><body><p>The ferry &e; has stopped running.</p></body></html>"
    assert "Private" not in convert_html(page).source


def test_docx_accepts_tracked_changes_and_reads_content_controls():
    document = docx.Document()
    document.add_paragraph().add_run("Bold heading").bold = True
    document.add_paragraph("An item.", "List Bullet")
    document.element.body.append(
        parse_xml(
            f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p><w:r><w:t>It is </w:t></w:r>"
            "<w:del><w:r><w:delText>open</w:delText></w:r></w:del>"
            "<w:ins><w:r><w:t>closed.</w:t></w:r></w:ins></w:p>"
            '<w:p><w:pPr><w:numPr><w:ilvl w:val="1"/><w:numId w:val="2"/></w:numPr></w:pPr>'
            "<w:r><w:t>A numbered item.</w:t></w:r></w:p></w:sdtContent></w:sdt>"
        )
    )
    assert describe_blocks(docx_conversion.convert_docx(save_docx(document))) == [
        "heading: Bold heading",
        "list_item: - An item.",
        "paragraph: It is closed.",
        "list_item: - A numbered item.",
    ]


def test_docx_over_the_unzipped_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(docx_conversion, "MAX_UNZIPPED_BYTES", 100_000)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(100_001))
    with pytest.raises(InputError, match="unzips to more than 100,000 bytes"):
        docx_conversion.convert_docx(stream.getvalue())


def test_pdf_paragraph_continues_across_page_margins():
    article = [("Ferry", ["The ferry stops" + ", and the bus to Averby runs late" * 70 + "."])]
    pdf = create_pdf(article, page_format=(120, 100))
    text = convert_pdf(bytes(pdf.output()))
    assert pdf.page_no() > 2
    assert text.prose == write_text(article).decode()
    assert {block.kind for block in text.blocks} >= {"page_margin", "code"}


def create_scanned_pdf():
    pdf = FPDF()
    pdf.add_page()
    pdf.image(Image.new("L", (8, 8)), w=190)
    return bytes(pdf.output())


def create_encrypted_pdf():
    pdf = create_pdf(ARTICLE)
    pdf.set_encryption(owner_password="owner", user_password="user")
    return bytes(pdf.output())


@pytest.mark.parametrize(
    ("format_name", "create_content", "message"),
    [
        ("PDF", create_scanned_pdf, "The PDF is scanned"),
        ("PDF", create_encrypted_pdf, "The PDF is encrypted"),
        ("PDF", lambda: b"%PDF-1.7 truncated", "not valid PDF"),
        ("DOCX", lambda: b"\xd0\xcf\x11\xe0", "encrypted"),
        ("DOCX", lambda: b"plain text", "not valid DOCX"),
        ("HTML", lambda: "<p>First.</p>" + "<div>" * 5000 + "Deep.", "nested more than"),
        ("WebVTT", lambda: "Plain text.", "not valid WebVTT"),
        ("Markdown", lambda: "```\ncode\n```", "only blocks of type code"),
    ],
)
def test_unusable_document_is_refused_with_its_cause(format_name, create_content, message):
    with pytest.raises(InputError, match=message):
        convert_document(format_name, create_content())


def test_converter_recovers_from_a_timeout():
    converter = Converter(max_cpu_seconds=0.3)
    with pytest.raises(InputError, match=r"more than 0\.3 seconds of CPU time"):
        converter.convert_document("Markdown", "- *a*\n" * 800_000)
    assert converter.convert_document("Markdown", "It *works*.").prose == "It works."
    converter.close()


@pytest.mark.parametrize(
    ("subtype", "history"),
    [
        ("plain", "\n\nOn Monday, Dov Tesh\n<dov@example.org> wrote:\n> It is open.\n"),
        ("plain", "\n-----Original Message-----\nFrom: Dov\nSent: Monday\n\nIt is open.\n"),
        ("plain", "\n-- \nAda Vellacott is the harbour master.\n"),
        ("html", '<div>On Monday, Dov wrote:</div><blockquote type="cite">It is open.'),
        ("html", "<hr><b>From:</b> Dov<br><b>Sent:</b> Monday<p>It is open.</p>"),
    ],
)
def test_email_excludes_history_and_signature(subtype, history):
    message = EmailMessage()
    message["Subject"] = "Re: Café"
    message.set_content(f"The café is closed\nuntil Friday.{history}", subtype, "cp1252")
    message.add_attachment("An attachment.", filename="notes.txt")
    assert convert_email(bytes(message)).prose == "Café\n\nThe café is closed until Friday."


def test_email_unwraps_paragraphs_and_finds_list_items():
    message = "Subject: Plan\n\nThe café needs two\nthings:\n- a roof\n- a door".encode()
    assert describe_blocks(convert_email(message))[1:] == [
        "paragraph: The café needs two things:",
        "list_item: - a roof",
        "list_item: - a door",
    ]


def test_forwarded_email_is_content():
    message = (
        b"Subject: Fwd: Ferry\n\n---------- Forwarded message ---------\nFrom: Dov\n\nIt is late."
    )
    assert convert_email(message).prose == "Ferry\n\nIt is late."


def test_subtitles_are_joined_into_turns():
    vtt = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ada Tesh>The ferry <i>stops</i>\n\n"
        "00:02.000 --> 00:03.000\nThe ferry stops\non Monday. [Music]\n\n"
        "00:03.000 --> 00:04.000\n<v Dov>Why?\n"
    )
    assert describe_blocks(convert_vtt(vtt)) == [
        "turn: Ada Tesh: The ferry stops on Monday.",
        "turn: Dov: Why?",
    ]
    srt = "1\r\n00:00:01,000 --> 00:00:02,000\r\nADA: It stops.\r\n- Why?\r\n"
    assert describe_blocks(convert_srt(srt)) == ["turn: ADA: It stops.", "paragraph: Why?"]


@pytest.mark.parametrize(
    ("expected", "text"),
    [
        *(("none", text) for text in EXAMPLE_TEXTS),
        ("none", "# of cases rose.\n\n# of deaths fell. #1 is Averby. #ferry #news"),
        ("none", "It was f**king cold, s**t weather, and 2**3 < 4**2 * 5 > 6."),
        ("none", "<Ada> is it open?\n<Dov> no <sigh>"),
        ("none", "<p> starts a paragraph in HTML."),
        ("none", "Notes:\n- one\n- two\n\n    An indented paragraph.\n\n~~~\n\nEnd | start\n---"),
        ("none", "He said ``no'' [sic](twice) and items[i](x) failed [1](a)."),
        ("markdown", "# Ferry\n\nIt stops.\n\n## Why\n\nIt leaks."),
        ("markdown", "Run it.\n```sh\nmake\n```"),
        ("markdown", "Fares.\n\n| a | b |\n|:--|--:|\n| 1 | 2 |"),
        ("markdown", "See [this](https://example.org) and **that**."),
        ("markdown", "<p>Logo</p>\n\n# Ferry\n\nIt stops.\n\n## Why\n\n<p>End</p>"),
        ("html", "\ufeff<!-- saved -->\n<!DOCTYPE html><title>A</title>"),
        ("html", "<p>It stops.</p><p>It leaks.</p>\n"),
    ],
    ids=lambda value: value[:20],
)
def test_detect_markup(expected, text):
    assert detect_markup(text) == expected
