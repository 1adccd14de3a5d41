"""A seeded sample of a job's output rows, each joined to its input record through `source`."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from summarizer.conversion.markup import convert_markup
from summarizer.corpus.fields import DEFAULT_NAMES, Fields, format_field_names
from summarizer.corpus.options import InputOptions
from summarizer.corpus.reader import RecordReader
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.output.part_files import SUMMARY_COLUMNS, build_row_schema
from summarizer.output.row_numbering import RowNumbering
from summarizer.output.status import JobStatus
from summarizer.summary import Summary
from summarizer.text.document import Text, validate_text
from summarizer.text.structured_text import StructuredText

# Reading one input row can require reading its whole work unit, so few work units are sampled.
_MAX_SAMPLED_WORK_UNITS = 25
_MAX_SAMPLED_ROWS = 500


@dataclass(frozen=True, slots=True)
class SampledRow:
    """An output row, with the input that it was computed from.

    Attributes:
        id: The row's id.
        file: The URI of the input file.
        row: The row's index in `file`.
        summary: The stored summary. Its `source` is set if `text` is, or if it was stored.
        text: The input text, or None if `file` has been modified or deleted since the job read it.
        reference: The unvalidated value of the reference field, or None.
    """

    id: str
    file: str
    row: int
    summary: Summary
    text: Text | None = None
    reference: Any = None


def sample_job(status: JobStatus, reference_field: str | None) -> Iterator[SampledRow]:
    """Yield a reproducible sample of the finished rows of the job that `status` describes.

    Args:
        status: The status of a `summarize` job.
        reference_field: The input field with the references. None tries the default names.

    Raises:
        InputError: If `reference_field` is given and no sampled record has it.
    """
    reader = RecordReader(_build_fields(status, reference_field))
    field_names: dict[str, None] = {}
    has_references = False
    # The key is None for the default, and absent from jobs that converted no markup.
    markup = status.manifest["fingerprint"].get("markup", "none") or "auto"
    rows_by_unit = dict(_sample_output_rows(status))
    uris = {row["source"]["file"] for rows in rows_by_unit.values() for row in rows}
    unmodified_uris = {uri for uri in uris if storage.stat_file(uri) == status.plan.files[uri]}
    numbering = RowNumbering.from_status(status, unmodified_uris)
    for unit_number, rows in rows_by_unit.items():
        file_splits = [
            numbering.to_current_split(split)
            for split in status.plan.units[unit_number].pieces
            if split.file in unmodified_uris
        ]
        records = {(record.file, record.row): record for record in reader.read_unit(file_splits)}
        for row in rows:
            key, summary = (row["source"]["file"], row["source"]["row"]), Summary.from_row(row)
            record = records.get((key[0], numbering.to_current_row(*key)))
            if record is None or record.error:
                yield SampledRow(row["id"], *key, summary)
                continue
            has_references |= bool(record.kept)
            field_names |= dict.fromkeys(record.field_names)
            text = convert_markup(record.text, markup)
            source = text.source if isinstance(text, StructuredText) else validate_text(text)
            summary = replace(summary, source=summary.source or source)
            reference = next(iter(record.kept.values()), None)
            yield SampledRow(row["id"], *key, summary, text, reference)
    if reference_field and field_names and not has_references:
        raise InputError(
            f"No field is named {reference_field!r}. "
            f"The fields are: {format_field_names(field_names)}."
        )


def _build_fields(status: JobStatus, reference_field: str | None) -> Fields:
    """Return the job's fields. References are passthrough fields, since a row may lack one."""
    stored_fields = status.manifest["fingerprint"]["fields"]
    text_field = (stored_fields["text"] or "").lower()
    default_names = tuple(name for name in DEFAULT_NAMES["reference"] if name != text_field)
    return Fields(
        text=stored_fields["text"],
        id=stored_fields["id"],
        keep=(reference_field,) if reference_field else default_names,
        input_options=InputOptions.from_fingerprint(status.manifest["fingerprint"]),
    )


def _sample_output_rows(status: JobStatus) -> Iterator[tuple[int, list[dict[str, Any]]]]:
    """Yield (work unit number, output rows), with the same fraction of each sampled work unit."""
    rng, finished = random.Random(0), sorted(status.finished_units)
    unit_numbers = sorted(rng.sample(finished, min(len(finished), _MAX_SAMPLED_WORK_UNITS)))
    schema = build_row_schema(SUMMARY_COLUMNS)
    tables = {number: status.part_files.read_table(number, schema) for number in unit_numbers}
    fraction = min(1, _MAX_SAMPLED_ROWS / max(sum(map(len, tables.values())), 1))
    for unit_number, table in tables.items():
        if indices := sorted(rng.sample(range(len(table)), round(fraction * len(table)))):
            yield unit_number, table.take(indices).to_pylist()
