"""`factsum evaluate`: score models and stored summaries against the references."""

import hashlib
import logging
from collections import defaultdict
from typing import Any

import numpy as np

from ray_jobs.commands.configs import EvaluateConfig
from ray_jobs.commands.summarize import create_summarize_stage
from ray_jobs.execution.cluster import check_cluster
from ray_jobs.execution.dry_run import describe_work
from ray_jobs.execution.executor import StageRunner
from ray_jobs.execution.job_input import JobInput
from ray_jobs.terminal import escape_line, format_json
from summarizer.corpus.discovery import find_files
from summarizer.errors import InputError
from summarizer.evaluation.metrics import build_report, format_report
from summarizer.output.stored_summaries import StoredSummaries
from summarizer.stages.evaluate import EvaluateStage

log = logging.getLogger(__name__)


def run_evaluate(config: EvaluateConfig) -> str:
    """Evaluate as `config` says, and return the rendered report."""
    evaluation = Evaluation(config)
    if config.job.dry_run:
        return evaluation.describe_work()
    return render_report(evaluation.compute_report(), as_json=config.json)


def render_report(report: dict[str, Any], *, as_json: bool) -> str:
    """Render `report` as JSON if `as_json`, else as tables."""
    if as_json:
        return format_json(report, indent=2)
    groups = {escape_line(name): group for name, group in report.get("groups", {}).items()}
    return format_report(report | {"groups": groups})


class Evaluation:
    """The systems and the input that `config` names, opened and validated."""

    def __init__(self, config: EvaluateConfig) -> None:
        self._config = config
        model_names = config.models or (() if config.summaries else ("facts",))
        summarize_stages = [create_summarize_stage(name, config) for name in model_names]
        self._input = JobInput(
            config.inputs,
            config.job,
            needs_reference=True,
            group=config.by,
            query=config.query_field,
        )
        self._stage = EvaluateStage(
            summarize_stages=summarize_stages,
            stored_summaries={
                path: StoredSummaries.open(path, self._input.files) for path in config.summaries
            },
            markup=config.summary.markup,
        )
        self._runner = StageRunner(self._stage, self._input, config.job)

    def describe_work(self) -> str:
        """Return the output of `--dry-run`."""
        units = self._runner.plan_units()
        return describe_work(self._stage, self._input, units, units)

    def compute_fingerprint(self) -> str:
        """Return a digest of the systems, options and files that determine the report."""
        determinants = (
            self._stage.system_names,
            self._stage.get_fingerprint(use_gpu=bool(self._config.job.gpus)),
            self._input.fields,
            self._input.files,
            self._config.job.limit,
            find_files(self._config.summaries, warn=False),
        )
        return hashlib.sha256(repr(determinants).encode()).hexdigest()[:16]

    def compute_report(self) -> dict[str, Any]:
        """Score every row on Ray, and return the report that `--json` prints."""
        check_cluster(reads=self._config.summaries, gpus=None)  # The workers read them.
        rows, counts = self._runner.collect_rows()
        if not rows:
            raise InputError(f"No row can be scored. First error: {counts.first_error}")
        if counts.reject_count:
            log.warning(
                "%d rows were rejected. First error: %s", counts.reject_count, counts.first_error
            )
        # In input order, so that the intervals do not depend on which worker finished first.
        rows.sort(key=lambda row: (row["source"]["file"], row["source"]["row"]))
        report = self._aggregate_rows(rows) | {"rejected": counts.reject_count}
        if self._config.by:
            rows_by_group = defaultdict(list)
            for row in rows:
                rows_by_group[row["group"]].append(row)
            report["groups"] = {
                group: self._aggregate_rows(rows_by_group[group]) for group in sorted(rows_by_group)
            }
        return report

    def _aggregate_rows(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        return build_report(self._stage.system_names, np.array([row["metrics"] for row in rows]))
