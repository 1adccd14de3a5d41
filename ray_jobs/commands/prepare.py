"""`factsum prepare`: segment and label a corpus into Parquet."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from ray_jobs.commands.configs import PrepareConfig
from ray_jobs.execution.executor import OutputJob, StageRunner
from ray_jobs.execution.job_input import JobInput
from summarizer.corpus.fields import Fields
from summarizer.corpus.plan import WorkUnit, sample_records
from summarizer.errors import InputError
from summarizer.labels.keywords import FITTED_SUMMARIES, Keywords
from summarizer.labels.prepared import split_reference_lines
from summarizer.models.registry import ModelConfig
from summarizer.stages.prepare import PrepareStage


def run_prepare(config: PrepareConfig) -> str:
    """Prepare `config.inputs` into `config.out`, and return the closing line."""
    stage = PrepareStage(model=ModelConfig.from_name_or_path(config.model), parser=config.parser)
    stage.load()  # An unavailable parser is refused before anything is written.
    job_config = replace(config.job, gpus=0)
    job_input = JobInput(config.inputs, job_config, needs_reference=True)
    runner = StageRunner(stage, job_input, job_config)
    job = OutputJob(runner, config.out, format="parquet", overwrite=config.overwrite)
    if not job.output.is_up_to_date:
        metadata = job.output.get_or_create_metadata(
            "keywords", lambda: _fit_keywords(job.output.units, job_input.fields)
        )
        stage.keywords = Keywords(metadata["idf"])
    return job.run()


def _fit_keywords(units: list[WorkUnit], fields: Fields) -> dict[str, Any]:
    references = islice(_sample_references(units, fields), FITTED_SUMMARIES)
    return {"idf": Keywords.fit(list(references)).idf}


def _sample_references(units: list[WorkUnit], fields: Fields) -> Iterator[str]:
    for record in sample_records(units, fields):
        with suppress(InputError):  # Its worker will reject the record.
            yield " ".join(split_reference_lines(record.reference))
