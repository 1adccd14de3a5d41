"""CSV output: no text is a formula, and every value is read back exactly."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from summarizer.output.csv_rows import format_csv_header, format_csv_rows, parse_csv_table
from summarizer.output.part_files import SUMMARY_COLUMNS, build_row_schema
from tests.samples import write_corpus

SCHEMA = build_row_schema(SUMMARY_COLUMNS)
TEXTS = st.text("'\"=+-@,;\t\r\n \0aé＝") | st.text()
ROWS = [
    {"id": "=1+1", "text": "=SUM(A1) closed the mill.", "@note": "-2+3", "count": -5},
    {"id": "007", "text": "The mill, “Ashby”, closed.\nNobody bought it.", "@note": "a\r\nb"},
]


def encode_rows(rows):
    return (format_csv_header(SCHEMA.names) + format_csv_rows(rows, SCHEMA.names)).encode()


@given(st.lists(TEXTS, max_size=3))
@example(["", "NA", "'=1"])
@example(["x\n" * 1_000_000])
def test_round_trip_is_lossless(texts):
    rows = [
        dict.fromkeys(SCHEMA.names)
        | {"id": text, "summary": text, "units": [{"text": text, "score": 0.1, "spans": []}]}
        for text in texts
    ]
    assert parse_csv_table(encode_rows(rows), SCHEMA).to_pylist() == rows


@given(TEXTS)
def test_no_cell_starts_a_formula(text):
    [[header], [cell]] = csv.reader(
        io.StringIO(format_csv_header([text]) + format_csv_rows([{text: text}], [text]), newline="")
    )
    assert header == cell and cell in (text, f"'{text}")
    assert not cell.lstrip().startswith(tuple("=+-@＝")) and not cell.startswith(("\t", "\r"))


def test_standard_output(factsum, tmp_path):
    path = write_corpus(tmp_path / "in.jsonl", ROWS)
    arguments = ("summarize", path, "--model", "lead", "--keep", "@note", "--keep", "count")
    status, stdout, _ = factsum(*arguments, "--format", "csv")
    first, second = csv.DictReader(io.StringIO(stdout))
    expected = json.loads(factsum(*arguments, "--format", "jsonl")[1].splitlines()[1])
    assert status == 0
    assert (first["id"], first["'@note"], first["count"]) == ("'=1+1", "'-2+3", "-5")
    assert first["summary"].startswith("'=SUM")
    assert (second["summary"], second["'@note"]) == (expected["summary"], "a\nb")
    assert json.loads(second["units"]) == expected["units"]


@pytest.mark.usefixtures("ray")
def test_job_is_read_by_status_report_and_evaluate(factsum, tmp_path):
    rows = [row | {"highlights": "The mill closed."} for row in ROWS]
    path, out = write_corpus(tmp_path / "in.jsonl", rows), tmp_path / "out"
    options = ("--model", "lead", "--workers", 1)
    command = ("summarize", path, "-o", out, "--format", "csv", "--keep", "count", *options)
    assert factsum(*command)[0] == 0
    table = pd.read_csv(out / "part-000000.csv", dtype={"id": str})
    assert (table["id"].tolist(), table["count"][0]) == (["'=1+1", "007"], -5)
    assert "2 summarized" in factsum("status", out)[1]
    assert factsum("report", out, "-o", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert "=1+1" in page and "&#39;=" not in page
    status, stdout, _ = factsum("evaluate", path, "--summaries", out, "--json", *options)
    result = json.loads(stdout)
    assert (status, result["documents"]) == (0, 2)
    recomputed, stored = result["systems"]
    assert stored | {"name": "lead"} == recomputed
