"""Runs jobs in this process with a trivial stage, whose summary is the document's text."""

from collections import Counter

from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.reader import RecordReader
from summarizer.corpus.rejects import BatchResult
from summarizer.output.manifest import JobOutput
from summarizer.output.part_files import SUMMARY_COLUMNS, build_row_schema

SCHEMA = build_row_schema(SUMMARY_COLUMNS)


def open_output(root, *, overwrite=False, **settings):
    """Opens the job that reads `root`/in and writes `root`/out."""
    fingerprint = {"stage": "summarize", "format": "parquet", "limit": None} | settings
    files = find_files([f"{root}/in"])
    return JobOutput(f"{root}/out", files, Fields(), fingerprint, overwrite=overwrite)


def write_unit(output, lease, unit, counters=()):
    """A row whose text is `reject` becomes a reject."""
    result = BatchResult(counters=Counter(dict(counters)))
    for record in RecordReader(Fields()).read_unit(unit.pieces):
        row = {"id": record.id, "source": record.source}
        if record.text == "reject":
            result.rejects.append(row | {"reason": "Rejected by the test."})
        else:
            result.rows.append(row | {"summary": record.text, "units": []})
    output.status.part_files.write_unit(unit.number, result, SCHEMA, lease)
    output.counts.add(result.counts)


def complete_job(output, counters=()):
    lease = output.acquire_lease()
    for unit in output.pending_units:
        write_unit(output, lease, unit, counters)
    output.commit(lease, list(output.status.plan.files.values()))
    return output
