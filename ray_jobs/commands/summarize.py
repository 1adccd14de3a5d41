"""`factsum summarize`: a Ray job into part files, or in this process to standard output."""

import logging
import re
from collections.abc import Iterable
from itertools import batched, islice
from typing import Any

from ray_jobs.commands.configs import EvaluateConfig, SummarizeConfig
from ray_jobs.execution.job_input import JobInput
from ray_jobs.terminal import escape_line, format_json, print_text
from summarizer.batching import BATCH_SIZE
from summarizer.corpus.reader import FileSplit, Record, check_fields, count_rows, read_records
from summarizer.corpus.rejects import RowCounts, check_rejects, describe_reject, process_records
from summarizer.models.registry import ModelConfig
from summarizer.output.counters import format_flag_counts, format_guard_rate
from summarizer.output.csv_rows import format_csv_header, format_csv_rows
from summarizer.runtime.factories import LOCAL_GPU
from summarizer.stages.summarize import SummarizeStage

log = logging.getLogger(__name__)
_HEADING_START_PATTERN = re.compile(r"^(?=# )", re.MULTILINE)


def create_summarize_stage(
    model_name: str, config: SummarizeConfig | EvaluateConfig
) -> SummarizeStage:
    """Create the stage that runs `model_name` with the options in `config`."""
    model = ModelConfig.from_name_or_path(
        model_name,
        precision=config.inference.precision,
        bases=config.inference.base,
        guard=not config.inference.no_guard,
    )
    return SummarizeStage(
        model=model, options=config.summary, has_record_queries=config.query_field is not None
    )


def run_summarize(config: SummarizeConfig) -> str:
    """Summarize `config.inputs` into `config.out` on Ray, and return the closing lines."""
    from ray_jobs.execution.executor import OutputJob, StageRunner  # Imports pyarrow.

    if config.out is None:
        raise ValueError("run_summarize needs config.out. Call print_summaries without it.")
    stage = create_summarize_stage(config.model, config)
    job_input = JobInput(config.inputs, config.job, query=config.query_field, keep=config.keep)
    runner = StageRunner(stage, job_input, config.job)
    format = config.format or "parquet"
    return OutputJob(runner, config.out, format=format, overwrite=config.overwrite).run()


def print_summaries(config: SummarizeConfig) -> None:
    """Summarize `config.inputs` in this process, and print each batch as it is finished."""
    stage = create_summarize_stage(config.model, config)
    stage.thread_count = config.job.workers
    job_input = JobInput(
        config.inputs, config.job, query=config.query_field, keep=config.keep, is_local=True
    )
    records = _read_records(job_input, config.job.limit)
    stage.load(LOCAL_GPU if config.job.gpus else None)
    stage.setup()
    counts, max_rejects = RowCounts(), config.job.max_rejects
    input_row_count = None
    csv_columns = _list_csv_columns(stage, job_input) if config.format == "csv" else []
    if csv_columns:
        _print_csv(format_csv_header(csv_columns))
    for batch in batched(records, BATCH_SIZE, strict=False):
        result = process_records(list(batch), stage)
        counts.add(result.counts)
        has_several_rows = counts.total_count > 1
        for row in result.rows:
            if config.format == "jsonl":
                print_text(format_json(row))
            elif config.format == "csv":
                _print_csv(format_csv_rows([row], csv_columns))
            else:
                print_text(_format_with_heading(row) if has_several_rows else row["summary"])
        if has_several_rows or max_rejects == 1:  # Otherwise `check_rejects` raises the reason.
            for reject in result.rejects:
                log.warning("Rejected %s", escape_line(describe_reject(reject)))
        if counts.reject_count > max_rejects * counts.total_count:
            # Counted only now, so that a clean input is read once.
            input_row_count = input_row_count or count_rows(
                job_input.files, job_input.fields, limit=config.job.limit
            )
            check_rejects(
                counts,
                max_rejects,
                finished=counts.total_count == input_row_count,
                expected_row_count=input_row_count,
            )
    check_rejects(counts, max_rejects, finished=True)
    if flag_counts := format_flag_counts(counts.counters):
        log.warning("%s", flag_counts)
    if counts.counters["replaced"] and counts.total_count > 1:
        log.info("%s", format_guard_rate(counts.counters))


def _list_csv_columns(stage: SummarizeStage, job_input: JobInput) -> list[str]:
    from summarizer.corpus.passthrough import deduplicate_column_names  # Imports pyarrow.

    return ["id", *stage.schema.names, "source", *deduplicate_column_names(job_input.fields.keep)]


def _print_csv(line: str) -> None:
    """Print one CSV `line`. `print_text` would escape the CR of a line break inside a cell."""
    print_text(line.removesuffix("\n").replace("\r\n", "\n"))


def _format_with_heading(row: dict[str, Any]) -> str:
    """Head the summary by its id. Neither the id nor the summary can forge another heading."""
    summary = _HEADING_START_PATTERN.sub(r"\\", row["summary"])
    return f"# {escape_line(row['id'])}\n{summary}\n"


def _read_records(job_input: JobInput, limit: int | None) -> Iterable[Record]:
    files, fields = job_input.files, job_input.fields
    check_fields(files, fields)
    splits = [FileSplit(file.uri) for file in files]
    records = islice(read_records(splits, fields), limit)
    if not fields.keep:
        return records
    from summarizer.corpus.passthrough import PassthroughSchema

    passthrough = PassthroughSchema.infer(files, fields, typed=False, limit=limit)
    return map(passthrough.cast_record, records)
