import pickle

import pytest

from summarizer import InputError
from summarizer.corpus.discovery import find_files
from summarizer.corpus.reader import FileSplit
from summarizer.io import storage
from summarizer.output.stored_summaries import StoredSummaries
from tests.output.jobs import complete_job, open_output
from tests.samples import write_corpus


def open_summaries(root, input_name="in"):
    return StoredSummaries.open(f"{root}/out", find_files([f"{root}/{input_name}"]))


@pytest.mark.parametrize("output_format", ["parquet", "jsonl"])
def test_every_row_range_reads_only_the_covering_part_files(root, monkeypatch, output_format):
    units = complete_job(open_output(root, format=output_format)).units
    unit_by_row = [unit.number for unit in units for _ in range(unit.pieces[0].rows)]
    assert len(units) == 3
    pickled, uri = pickle.dumps(open_summaries(root)), f"{root}/in/a.jsonl"
    assert b"Row 0." not in pickled
    read_bytes, read_uris = storage.read_bytes, []
    monkeypatch.setattr(storage, "read_bytes", lambda uri: read_uris.append(uri) or read_bytes(uri))
    for first_row in range(12):
        for row_count in (*range(1, 13 - first_row), None):
            read_uris.clear()
            reader, split = pickle.loads(pickled), FileSplit(uri, first_row, 0, row_count)
            rows = range(12)[first_row:][:row_count]
            summaries = reader.read_summaries([split])
            assert {key: summary.text.strip() for key, summary in summaries.items()} == {
                (uri, row): f"Row {row}." for row in rows if row != 5
            }
            assert reader.read_summaries([split]) == summaries
            assert read_uris == [
                f"{root}/out/part-{number:06d}.{output_format}"
                for number in sorted({unit_by_row[row] for row in rows})
            ]


def test_file_that_the_job_did_not_read_has_no_summaries(root):
    complete_job(open_output(root))
    write_corpus(root / "in/b.jsonl", [{"text": "The mill closed."}])
    assert open_summaries(root).read_summaries([FileSplit(f"{root}/in/b.jsonl")]) == {}
    with pytest.raises(InputError, match="no summary of this input"):
        open_summaries(root, "in/b.jsonl")


def test_changed_input_is_refused(root):
    complete_job(open_output(root))
    write_corpus(root / "in/a.jsonl", [{"text": "The mill closed."}])
    with pytest.raises(InputError, match=r"a\.jsonl has changed"):
        open_summaries(root)
