"""Writers of one article in each document format, with that format's usual clutter."""

import html
import io
import textwrap
from datetime import UTC, datetime
from email.message import EmailMessage

type Article = list[tuple[str, list[str]]]
"""The heading and the paragraphs of each section."""

CODE = "print('The reactor exploded and the mayor resigned.')"
TABLE_ROWS = [("Town", "Result"), ("Averby", "The mayor was arrested on Monday.")]


def write_text(article):
    return "\n\n".join(part for heading, body in article for part in (heading, *body)).encode()


def write_markdown(article):
    parts = ["---\ntitle: The mayor has resigned.\n---"]
    for heading, body in article:
        parts.append(f"## {heading}")
        for paragraph in body:
            first, second, third, rest = paragraph.split(" ", 3)
            marked = f"{first} **{second}** [{third}](https://example.org/a.b) {rest}"
            parts.append(textwrap.fill(marked, 70, break_on_hyphens=False))
    table = [f"| {left} | {right} |" for left, right in TABLE_ROWS]
    parts += [f"```python\n{CODE}\n```", f"{table[0]}\n|---|---|\n{table[1]}"]
    return "\n\n".join(parts).encode()


def write_html(article):
    sections = "\n".join(
        f"<h2>{heading}</h2>" + "".join(f"<p>{html.escape(text)}</p>" for text in body)
        for heading, body in article
    )
    rows = "".join(f"<tr><td>{left}</td><td>{right}</td></tr>" for left, right in TABLE_ROWS)
    return f"""<!DOCTYPE html><html><head><title>News</title>
        <style>p {{ color: red }}</style></head>
        <body><nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>
        <article>{sections}<pre>{CODE}</pre><table>{rows}</table></article>
        <footer>We use cookies to improve this site.</footer></body></html>""".encode()


def write_docx(article):
    import docx

    document = docx.Document()
    document.sections[0].header.add_paragraph("This header is on every page.")
    for heading, body in article:
        document.add_heading(heading, 2)
        for paragraph in body:
            document.add_paragraph(paragraph)
    document.add_paragraph(CODE, "macro")
    table = document.add_table(len(TABLE_ROWS), 2)
    for row, values in zip(table.rows, TABLE_ROWS, strict=True):
        row.cells[0].text, row.cells[1].text = values
    return save_docx(document)


def save_docx(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


def create_pdf(article, page_format="A4"):
    """Return an `FPDF` of `article`, with a running header and page numbers."""
    from fpdf import FPDF

    class Report(FPDF):
        def header(self):
            self.set_font("Times", size=11)
            self.cell(0, 5, "The council publishes this report.")
            self.ln(15)

        def footer(self):
            self.set_y(-15)
            self.set_font("Times", size=11)
            self.cell(0, 5, f"Page {self.page_no()}", align="C")

    pdf = Report(format=page_format)
    pdf.core_fonts_encoding = "cp1252"
    pdf.set_creation_date(datetime(2026, 1, 1, tzinfo=UTC))
    pdf.add_page()
    for heading, body in article:
        for text, style, size in [(heading, "B", 14), *((text, "", 11) for text in body)]:
            pdf.set_font("Times", style, size)
            pdf.multi_cell(0, 5, text, align="L")
            pdf.ln(4)
    pdf.set_font("Courier", size=9)
    pdf.multi_cell(0, 5, CODE)
    return pdf


def write_pdf(article, page_format="A4"):
    return bytes(create_pdf(article, page_format).output())


def write_email(article):
    message = EmailMessage()
    message["From"], message["Subject"] = "ada@example.org", article[0][0]
    parts = write_text(article).decode().split("\n\n")[1:]
    message.set_content("\n\n".join(parts) + "\n\n> The mayor has resigned.\n")
    return bytes(message)


def _format_cues(article, decimal_mark):
    lines = textwrap.wrap(" ".join(text for _, body in article for text in body), 60)
    for index, line in enumerate(lines):
        time = f"{index // 3600:02}:{index // 60 % 60:02}:{index % 60:02}{decimal_mark}"
        yield f"{index + 1}\n{time}000 --> {time}900\n{line}\n\n"


def write_srt(article):
    return "".join(_format_cues(article, ",")).encode()


def write_vtt(article):
    return "".join(["WEBVTT\n\n", *_format_cues(article, ".")]).encode()


def write_wet(article):
    """Write each section as one record, after a `warcinfo` record."""
    pages = ("\n".join(["Home", "Log in", heading, *body]) for heading, body in article)
    records = [("warcinfo", "software: test"), *(("conversion", page) for page in pages)]
    return "".join(
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: https://example.org/{index}\r\n"
        f"WARC-Record-ID: <urn:test:{index}>\r\nContent-Type: text/plain\r\n"
        f"Content-Length: {len(text.encode())}\r\n\r\n{text}\r\n\r\n"
        for index, (kind, text) in enumerate(records)
    ).encode()


WRITERS = {
    "txt": write_text,
    "md": write_markdown,
    "html": write_html,
    "docx": write_docx,
    "pdf": write_pdf,
    "eml": write_email,
    "srt": write_srt,
    "vtt": write_vtt,
    "wet": write_wet,
}
