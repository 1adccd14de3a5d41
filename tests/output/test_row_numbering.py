"""An output of format version 2 is joined to the right rows of a CSV file that has empty rows."""

import json
from dataclasses import asdict

import pytest

from summarizer.corpus.discovery import find_files
from summarizer.corpus.reader import FileSplit
from summarizer.output.status import read_status
from summarizer.output.stored_summaries import StoredSummaries
from summarizer.report.sample import sample_job

CONTENT = "id,text\n,\na,Text a.\nb,Text b.\n,\n , \nc,Text c.\n,\nd,Text d.\n,\n"
CURRENT_ROWS = {"a": 1, "b": 2, "c": 5, "d": 7}


@pytest.fixture
def directory(tmp_path):
    """Version 2's output for `CONTENT`: rows 0 to 3, in two work units."""
    (tmp_path / "a.csv").write_text(CONTENT)
    [file] = find_files([f"{tmp_path}/a.csv"])
    (directory := tmp_path / "out").mkdir()
    splits = [FileSplit(file.uri, 0, 0, 2), FileSplit(file.uri, 2, CONTENT.index("c,"), 2)]
    units = [
        {"number": number, "pieces": [asdict(split)], "size": 1}
        for number, split in enumerate(splits)
    ]
    fingerprint = {"stage": "summarize", "format": "jsonl", "fields": {"text": None, "id": None}}
    for name, content in {
        "_plan.json": {"files": [asdict(file)], "units": units},
        "_run.json": {"fingerprint": fingerprint, "timings": [], "units_counted": 0},
    }.items():
        (directory / name).write_text(json.dumps({"format_version": 2} | content))
    for row, name in enumerate(CURRENT_ROWS):
        source = {"file": file.uri, "row": row}
        with (directory / f"part-{row // 2:06d}.jsonl").open("a") as stream:
            values = {"id": name, "summary": name, "units": [], "source": source}
            stream.write(f"{json.dumps(values)}\n")
    (directory / "_SUCCESS").touch()
    return str(directory)


def test_stored_summaries_use_current_row_indices(directory, tmp_path):
    [file] = find_files([f"{tmp_path}/a.csv"])
    stored = StoredSummaries.open(directory, [file])
    actual = {
        summary.text: row
        for row in range(9)
        for summary in stored.read_summaries([FileSplit(file.uri, row, rows=1)]).values()
    }
    assert actual == CURRENT_ROWS


def test_report_pairs_each_summary_with_its_text(directory):
    actual = {row.id: row.text for row in sample_job(read_status(directory), None)}
    assert actual == {name: f"Text {name}." for name in CURRENT_ROWS}
