"""The command's result for each file in shared/cases/files."""

import json
from dataclasses import dataclass

import pytest


@dataclass
class Case:
    arguments: str
    status: int
    rows: tuple[int, ...] | None = ()  # None if an early stop makes them depend on the batch size.
    stdout: str = ""
    stderr: str = ""


CASES = [
    Case("leading-underscore", 0, (0, 0, 0, 0)),
    Case("unquoted-comma.csv", 2, (1,), stderr="4 cells and the header has 3"),
    Case("unquoted-comma-shifts.csv", 2, (1,), stderr="5 cells and the header has 4"),
    Case("short-row.csv", 2, (1,), stderr="3 cells and the header has 4"),
    Case("space-before-quote.csv", 0, (0, 1), '"summary": "The mill closed, the owner said."'),
    Case("pandas-empty-rows.csv", 2, (0, 2, 4), stderr="2 of 5 rows"),
    Case("pandas-multiline.tsv", 0, (0, 1), "Price rose."),
    Case("pandas-index.csv --keep *", 0, (0, 1, 2), '"Unnamed: 0": "2"'),
    Case("late-field.jsonl --keep *", 0, tuple(range(101)), '"correction": "Retracted"'),
    Case("headerless.csv", 2, stderr="No field is named 'text'"),
    Case("title-named-article.csv", 0, (0, 1), '"summary": "A school opened."'),
    Case("columns-as-lists.json", 0, (0, 1, 2), '"id": "a2"'),
    Case("pandas-default.json", 0, (0, 1, 2), '"id": "a2"'),
    Case("rows-under-a-key.json", 0, (0, 1, 2), '"id": "a2"'),
    Case("array-a-line.jsonl", 2, stderr="an array, which has no field names"),
    Case("gzip-named-plain.jsonl", 2, stderr="gzip-compressed"),
    Case("utf16-without-bom.txt", 2, stderr="--encoding utf-16-le"),
    Case("mostly-empty-19-rows.jsonl", 2, (0,), stderr="18 of 19 rows"),
    Case("half-empty-198-rows.jsonl --max-rejects 0", 2, None, stderr="exceeds --max-rejects=0"),
    Case("deep-kept-field.jsonl --keep m --max-rejects 1", 0, stderr="nested more than"),
    Case("escape-in-header.csv", 2, stderr=r"'bo\x1b]0;TITLE\x07\x1b[31mdy'"),
    Case("escapes-in-rows.jsonl", 2, (0, 1), stderr=r"'x\x1b]0;TITLE\x07\x1b[31m'"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.arguments)
def test_file_case(factsum, shared, caplog, case):
    name, *options = case.arguments.split()
    path = shared / "cases/files" / name
    status, stdout, stderr = factsum(
        "summarize", path, "--model", "lead", "--format", "jsonl", *options
    )
    stderr += caplog.text
    rows = tuple(json.loads(line)["source"]["row"] for line in stdout.splitlines())
    assert status == case.status
    assert case.rows in (rows, None)
    assert case.stdout in stdout
    assert case.stderr in stderr
    assert "\x1b" not in stdout + stderr
