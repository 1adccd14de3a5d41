"""The report page and the notebook view, rendered in Chromium."""

import json
import shutil
from statistics import mean

import pytest
from playwright.sync_api import sync_playwright
from rouge_score.rouge_scorer import RougeScorer

from summarizer.io import storage
from summarizer.report import sample, statistics
from tests.samples import (
    EXAMPLE_TEXTS,
    make_articles,
    read_rows,
    require_resource,
    write_corpus,
    write_summaries,
)

MARKUP = "<img src=x onerror=alert(1)></blockquote></script><b>&amp; {{ 7 * 7 }}"
ROWS = [
    {"id": MARKUP, "article": f"The 🐝 sign said {MARKUP} on Monday.\r\n\r\n{EXAMPLE_TEXTS[0]}"},
    *make_articles(30),
    {"id": "empty", "article": " "},
    {"id": "listed", "article": ["The zeppelin landed in Averby.", "Nobody came."]},
]
GET_HIGHLIGHTED_TEXTS = """() => [...document.querySelectorAll('mark')]
    .filter((mark) => getComputedStyle(mark).backgroundColor == 'rgb(255, 210, 63)')
    .map((mark) => mark.textContent)"""


@pytest.fixture(scope="module")
def browser():
    require_resource(shutil.which("chromium"), "needs Chromium")
    with sync_playwright() as playwright:
        # Make every DNS lookup fail, including those of Chromium's background services.
        options = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)


@pytest.fixture
def page(browser):
    """A phone-sized viewport. The test fails on any request, script error or dialog."""
    page, events = browser.new_page(viewport={"width": 360, "height": 640}), []
    for event_type in ("request", "pageerror", "dialog"):
        page.on(event_type, lambda event: events.append(event))
    yield page
    page.close()
    assert events == []


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    corpus = write_corpus(directory / "rows.jsonl", ROWS)
    write_summaries(corpus, directory / "out", "facts", facts=4)
    return directory


@pytest.fixture
def open_report(factsum, job, page, tmp_path):
    def write_and_open():
        assert factsum("report", job / "out", "-o", tmp_path / "page.html")[0] == 0
        page.set_content((tmp_path / "page.html").read_text())
        return page

    return write_and_open


def test_report_counts_and_scores_match_the_job(open_report, job):
    page = open_report()
    assert page.locator("dd").all_inner_texts()[:3] == ["33", "32", "1"]
    [timing] = json.loads((job / "out/_run.json").read_text())["timings"]
    assert page.locator("dd").last.inner_text() == f"{33 / timing['seconds']:.1f}"
    assert "100.0%\tThere is nothing to summarize" in page.inner_text("#reasons")
    for histogram in page.locator(".bars").all():
        shares = histogram.locator("td:last-child").all_inner_texts()
        assert sum(float(share[:-1]) for share in shares) == pytest.approx(100, abs=0.6)

    summaries = {row["id"]: row["summary"] for row in read_rows(job / "out")}
    scorer = RougeScorer(["rouge1", "rouge2"], use_stemmer=True)
    scores = [scorer.score(row["highlights"], summaries[row["id"]]) for row in make_articles(30)]
    rouge1, rouge2 = (100 * mean(score[key].fmeasure for score in scores) for key in scores[0])
    assert "ROUGE on the 30 with a reference" in page.inner_text("main")
    assert f"Summaries\t{rouge1:.2f}\t{rouge2:.2f}" in page.inner_text(".rouge")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_markup_is_escaped_and_keyboard_focus_highlights_source_spans(open_report, job):
    page, row = open_report(), read_rows(job / "out")[0]
    first = page.locator("details").first
    assert first.locator("summary b").text_content() == MARKUP
    assert first.locator("blockquote").text_content() == ROWS[0]["article"].replace("\r", "")
    assert page.evaluate(GET_HIGHLIGHTED_TEXTS) == []

    first.locator("summary").focus()
    all_highlighted = []
    for line in row["summary"].split("\n"):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.textContent") == line
        highlighted = page.evaluate(GET_HIGHLIGHTED_TEXTS)
        all_highlighted += highlighted
        assert highlighted and all(text[1:] in line for text in highlighted)
    assert all_highlighted == [unit["text"] for unit in row["units"]]


def test_search_shows_only_articles_with_all_query_words(open_report):
    page = open_report()
    page.fill("input", "ZEPPELIN nobody")
    assert page.locator("summary b:visible").all_inner_texts() == ["listed"]
    assert page.inner_text("output") == "1 of 32"
    page.fill("input", "")
    assert page.locator("details:visible").count() == 32


def test_notebook_view_highlights_all_spans_of_a_fused_line(fusion, page):
    text = "Bruno Tesh won the harbour race on Sunday. Bruno Tesh was given a silver cup."
    summary = fusion.summarize(text, words=30)
    page.set_content(summary._repr_html_())
    assert any(len(unit.spans) > 1 for unit in summary.units)
    for line, unit in zip(page.locator("li").all(), summary.units, strict=True):
        line.hover()
        assert page.evaluate(GET_HIGHLIGHTED_TEXTS) == [
            text[span.start : span.end] for span in unit.spans
        ]


def test_large_job_is_sampled(open_report, monkeypatch):
    monkeypatch.setattr(sample, "_MAX_SAMPLED_ROWS", 16)
    monkeypatch.setattr(statistics, "_MAX_DISPLAYED_ARTICLES", 5)
    page = open_report()
    assert "A sample of 16 summaries" in page.inner_text("main")
    assert page.locator("details").count() == 5


def test_modified_input_file_is_not_highlighted(factsum, bucket):
    for name, text in zip("ab", EXAMPLE_TEXTS, strict=False):
        storage.write_atomic(f"{bucket}/in/{name}.txt", text.encode())
    output_uri, path = f"{bucket}/out", f"{bucket}/page.html"
    write_summaries(f"{bucket}/in", output_uri, "lead", output_format="jsonl")
    storage.write_atomic(f"{bucket}/in/a.txt", EXAMPLE_TEXTS[0].upper().encode())
    storage.delete_file(f"{output_uri}/_SUCCESS")
    assert factsum("report", output_uri, "-o", path)[0] == 0
    html = storage.read_bytes(path).decode()
    assert (html.count("<details"), html.count("<blockquote")) == (2, 1)
    assert f"modified or deleted. For example: {bucket}/in/a.txt" in html
    assert "The job is unfinished" in html
    assert "ROUGE" not in html


def test_invalid_arguments_exit_with_status_2(factsum, job, tmp_path):
    path = tmp_path / "page.html"
    for arguments, message in [
        ((job / "out", "-o", job / "rows.jsonl"), "must end in .html"),
        ((job, "-o", path), "not the output of `factsum summarize`"),
        (
            (job / "out", "-o", path, "--reference-field", "gist"),
            "are: 'id', 'article', 'highlights'",
        ),
    ]:
        status, _, stderr = factsum("report", *arguments)
        assert (status, message in stderr) == (2, True)
    assert not path.exists()
