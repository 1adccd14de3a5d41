"""Summaries of converted documents, through the Python interface and the commands."""

import gzip
import json
import re
from pathlib import Path

import pytest

from summarizer import InputError, Summarizer
from summarizer.conversion.markup import convert_markup
from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.plan import plan_units
from summarizer.corpus.reader import read_records
from summarizer.text.constraints.structure import detect_boilerplate
from summarizer.text.headings import find_headings
from tests.conversion.writers import WRITERS, write_html, write_markdown, write_pdf, write_wet
from tests.samples import EXAMPLE_TEXTS, make_articles, read_rows, write_corpus

ROOT = Path(__file__).parents[2]
PARAGRAPHS = [" ".join(text.split()) for text in EXAMPLE_TEXTS[0].strip().split("\n\n")][1:]
ARTICLE = [("Local news", PARAGRAPHS[:3]), ("What happens next", PARAGRAPHS[3:])]


def assert_units_are_source_spans(summary):
    assert summary.units
    for unit in summary.units:
        assert unit.text == summary.source[unit.spans[0].start : unit.spans[0].end]


@pytest.mark.parametrize("extension", ["md", "html", "docx", "pdf"])
def test_every_format_gives_the_summary_of_the_plain_text(model, tmp_path, extension):
    path = tmp_path / f"article.{extension}"
    path.write_bytes(WRITERS[extension](ARTICLE))
    for options in ({}, {"words": 10_000}):
        summary = model.summarize_file(path, **options)
        assert summary.text == model.summarize(WRITERS["txt"](ARTICLE).decode(), **options).text
        assert_units_are_source_spans(summary)
    assert summary.is_source_extracted == (extension != "md")


def test_summaries_of_the_docs_have_no_code_or_table():
    """With `ratio=1`, `lead` prints every sentence that any model could select."""
    model = Summarizer.load("lead", threads=1)
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    for page in pages:
        summary = model.summarize_file(page, ratio=1)
        assert summary.source == page.read_text()
        assert_units_are_source_spans(summary)
        for excluded in re.finditer(r"^ *```(?s:.*?)^ *```|^\|.*", summary.source, re.MULTILINE):
            for span in (span for unit in summary.units for span in unit.spans):
                assert span.end <= excluded.start() or excluded.end() <= span.start, page


def test_markup_option_overrides_detection(model):
    text = "The **ferry** stops on Monday, and `<p>` tags stay."
    assert "**ferry**" in model.summarize(text, words=50).text
    assert model.summarize(text, markup="markdown").text == re.sub("[*`]", "", text)
    page = "<p>The <b>ferry</b> stops on Monday.</p>"
    assert model.summarize(page).source == "The ferry stops on Monday."
    assert model.summarize(page, markup="none").source == page
    with pytest.raises(InputError, match="markup='rst' is not one of"):
        model.summarize(text, markup="rst")


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("It maps. To start, run:\n```\nmap\n```\nin a shell. It ends.", [0, 1, 1, 0]),
        ("It has two parts:\n\n![](parts.png)\n\n## Use\n\nIt maps.", [1, 0, 0]),
        ("# mapper\n\n[Docs](docs.md)\n\n`mapper` draws maps.", [0, 0]),
    ],
)
def test_sentence_that_needs_an_excluded_block_is_boilerplate(model, markdown, expected):
    document = model.splitter.split(convert_markup(markdown, "markdown"))
    assert detect_boilerplate(document) == list(map(bool, expected))


def test_split_score_and_group_count_offsets_in_the_markdown(model):
    text = "# Ferry\n\n```\ncode\n```\n\nThe **ferry** to Averby stops on Monday."
    expected = "The **ferry** to Averby stops on Monday."
    for passage in (model.split(text)[-1], model.score(text)[-1]):
        assert text[passage.start : passage.end] == expected
    assert expected in [unit.text for unit in model.summarize_group([text], words=50).units]


@pytest.mark.parametrize("extension", ["txt", "md"])
def test_find_headings(model, extension):
    document = model.splitter.split(convert_markup(WRITERS[extension](ARTICLE).decode(), "auto"))
    headings = find_headings(document)
    assert (headings[1].text, headings[-1].text) == ("Local news", "What happens next")


def test_subtitle_line_carries_its_speaker(model, tmp_path):
    (tmp_path / "call.vtt").write_text(
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ada>Good morning. The ferry to Averby\n\n"
        "00:02.000 --> 00:03.000\nwill stop running on Monday.\n"
    )
    summary = model.summarize_file(tmp_path / "call.vtt")
    assert "Ada: The ferry to Averby will stop running on Monday." in summary.text.split("\n")


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.jsonl", "table of documents"), ("a.xyz", "Cannot tell the format"), ("", "no file")],
)
def test_summarize_file_refuses_other_inputs(tmp_path, name, message):
    (tmp_path / (name or "other")).write_text("{}")
    with pytest.raises(InputError, match=message):
        Summarizer.load("lead").summarize_file(tmp_path / name)


def test_wet_file_is_split_into_work_units(tmp_path, small_units):
    texts = [" ".join(row["article"].split()) for row in make_articles(60)]
    path = tmp_path / "crawl.warc.wet.gz"
    path.write_bytes(gzip.compress(write_wet([("News", [text]) for text in texts])))
    fields = Fields(id="url")
    units = plan_units(find_files([str(path)]), fields)
    records = [record for unit in units for record in read_records(unit.pieces, fields)]
    assert len(units) > 1
    assert [record.text.prose for record in records] == texts
    assert records[-1].id == "https://example.org/60"


def test_readme_is_skipped_only_beside_tables(tmp_path):
    for name in ("README.md", "data.jsonl"):
        (tmp_path / name).write_text("{}")
    assert len(find_files([str(tmp_path)])) == 1
    (tmp_path / "guide.md").write_text("A guide.")
    assert len(find_files([str(tmp_path)])) == 3


def test_command_keeps_source_text_only_for_extracted_formats(factsum, tmp_path):
    (tmp_path / "a.md").write_bytes(write_markdown(ARTICLE))
    (tmp_path / "b.pdf").write_bytes(write_pdf(ARTICLE))
    status, output, _ = factsum("summarize", tmp_path, "--format", "jsonl", "--keep", "text")
    markdown, pdf = map(json.loads, output.splitlines())
    assert (status, markdown["source_text"]) == (0, None)
    assert pdf["source_text"] == pdf["text"]
    assert pdf["units"][0]["text"] in pdf["source_text"]


def test_stored_source_text_works_in_report_and_evaluate(ray, factsum, tmp_path):
    corpus, output, page = tmp_path / "pages.jsonl", tmp_path / "out", tmp_path / "page.html"
    html = write_html(ARTICLE).decode()
    write_corpus(str(corpus), [{"text": html, "summary": PARAGRAPHS[0]}] * 2)
    assert factsum("summarize", corpus, "-o", output, "--model", "lead")[0] == 0
    row = read_rows(str(output))[0]
    span = row["units"][-1]["spans"][0]
    assert row["source_text"][span["start"] : span["end"]] == row["units"][-1]["text"]
    assert factsum("report", output, "-o", page)[0] == 0
    assert "What happens next" in page.read_text()
    assert "We use cookies" not in page.read_text()
    status, report, _ = factsum("evaluate", corpus, "--summaries", output)
    assert status == 0
    assert str(output) in report
