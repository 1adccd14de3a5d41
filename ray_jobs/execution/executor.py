"""Runs a stage on Ray: plan the work units, process them in the actor pool, and commit.

Ray is imported only once there is work to do, because `start_ray` must precede its import.
"""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from ray_jobs.execution.cluster import should_use_gpus
from ray_jobs.execution.dry_run import describe_work
from ray_jobs.execution.job_config import JobConfig
from ray_jobs.execution.job_input import JobInput, check_cluster_access
from ray_jobs.execution.progress import Progress
from ray_jobs.startup import start_ray
from summarizer.corpus.discovery import MANIFEST_NAME
from summarizer.corpus.passthrough import PassthroughSchema
from summarizer.corpus.plan import WorkUnit, get_max_row_count, plan_units
from summarizer.corpus.reader import check_fields
from summarizer.corpus.rejects import RowCounts, check_rejects
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.metadata import read_metadata
from summarizer.output.manifest import JobOutput
from summarizer.output.part_files import build_row_schema
from summarizer.output.status import format_counts
from summarizer.stages.protocol import Stage

if TYPE_CHECKING:
    from ray_jobs.execution.worker import PartDestination, UnitResult

log = logging.getLogger(__name__)


class StageRunner:
    """Runs a stage over work units in an actor pool.

    Args:
        stage: The stage, not yet loaded.
        job_input: The files and fields to read.
        config: The job's options.
    """

    def __init__(self, stage: Stage, job_input: JobInput, config: JobConfig) -> None:
        self.stage, self.job_input, self.config = stage, job_input, config

    def plan_units(self) -> list[WorkUnit]:
        """Check the input's fields and divide it into work units, for a job with no output."""
        files, fields = self.job_input.files, self.job_input.fields
        check_fields(files, fields)
        return plan_units(files, fields, limit=self.config.limit, scanner=self.job_input.scanner)

    def collect_rows(self) -> tuple[list[dict[str, Any]], RowCounts]:
        """Process the whole input, and return its rows in no particular order, and their counts."""
        units, counts = self.plan_units(), RowCounts()
        check_cluster_access(self.job_input.files, self.config)
        max_row_count = get_max_row_count(units, self.job_input.fields.input_options)
        rows = self.run_units(
            units, counts, use_gpu=self.detect_gpu_use(), max_row_count=max_row_count
        )
        check_rejects(counts, self.config.max_rejects, finished=True)
        return rows, counts

    def detect_gpu_use(self) -> bool:
        """Return whether to use GPUs: as `--gpus` says, else if the cluster has any."""
        if self.config.gpus is None:
            start_ray()
        return should_use_gpus(self.config.gpus)

    def run_units(
        self,
        units: list[WorkUnit],
        counts: RowCounts,
        *,
        use_gpu: bool,
        passthrough: PassthroughSchema | None = None,
        destination: PartDestination | None = None,
        max_row_count: int | None = None,
    ) -> list[dict[str, Any]]:
        """Process `units`, and return the rows that were not written.

        Args:
            units: The work units to process.
            counts: The job's totals so far. They are updated in place.
            use_gpu: Whether the networks run in a GPU pool.
            passthrough: The schema of the kept fields.
            destination: Where the workers write the rows.
            max_row_count: An upper bound on the whole job's rows, for `check_rejects`.
        """
        start_ray()
        from ray_jobs.execution.actor_pool import ActorPool
        from ray_jobs.execution.crash_tracking import CrashTracker
        from ray_jobs.execution.gpu_pool import create_gpu_pool
        from ray_jobs.execution.worker import StageWorker

        with ExitStack() as stack:
            placement = None
            if use_gpu:
                placement = stack.enter_context(
                    create_gpu_pool(self.config.gpus, self.config.workers)
                )
            self.stage.load(placement)
            worker = StageWorker(
                stage=self.stage,
                fields=self.job_input.fields,
                passthrough=passthrough or PassthroughSchema(),
                destination=destination,
                crash_tracker=stack.enter_context(CrashTracker()),
            )
            pool = ActorPool(worker, max_workers=self.config.workers, use_gpu_nodes=use_gpu)
            return self._gather_results(pool.map_unordered(units), units, counts, max_row_count)

    def _gather_results(
        self,
        results: Iterator[UnitResult],
        units: list[WorkUnit],
        counts: RowCounts,
        max_row_count: int | None,
    ) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = []
        # Raised at the end, so that an unattended job first finishes the other files.
        read_errors: dict[str, None] = {}
        unit_counts_by_node: Counter[str] = Counter()
        start_time, initial_row_count = time.monotonic(), counts.total_count
        with Progress(self.stage.name, sum(unit.size for unit in units)) as progress:
            for result in results:
                if result.read_error:
                    read_errors[str(result.read_error)] = None
                rows += result.rows
                counts.add(result.counts)
                unit_counts_by_node[result.node_address] += 1
                check_rejects(
                    counts,
                    self.config.max_rejects,
                    finished=False,
                    expected_row_count=max_row_count,
                )
                rate = (counts.total_count - initial_row_count) / (time.monotonic() - start_time)
                progress.advance(result.size, f"{counts.total_count:,} rows, {rate:.0f} a second")
        if len(unit_counts_by_node) > 1:
            nodes = (f"{address} {count}" for address, count in unit_counts_by_node.most_common())
            log.info("Work units by node: %s", ", ".join(nodes))
        if read_errors:
            remedy = "Repair or remove each file, and repeat the command."
            raise InputError("\n".join([*read_errors, remedy]))
        return rows


class OutputJob:
    """A resumable job that writes a stage's rows to part files. Nothing is written before `run`.

    Args:
        runner: The stage and its input.
        output_path: The output directory, as the user gave it.
        format: `parquet`, `jsonl` or `csv`.
        overwrite: Whether to replace a job in `output_path`, instead of resuming it.

    Attributes:
        output: The output directory's state.
        use_gpu: Whether the networks run on GPUs, or None until the cluster decides it in `run`.
    """

    def __init__(
        self, runner: StageRunner, output_path: str, *, format: str, overwrite: bool = False
    ) -> None:
        self._runner, self._output_path, self._format = runner, output_path, format
        self._input, self._config = runner.job_input, runner.config
        directory = storage.resolve_uri(output_path)
        self.use_gpu = None if self._config.gpus is None else self._config.gpus > 0
        if self.use_gpu is None and not overwrite:
            self.use_gpu = self._infer_stored_gpu_use(directory)
        self.output = JobOutput(
            directory,
            self._input.files,
            self._input.fields,
            self._build_fingerprint(use_gpu=bool(self.use_gpu)),
            overwrite=overwrite,
            scanner=self._input.scanner,
        )

    def run(self) -> str:
        """Process the pending work units, or describe them in a dry run. Return the last lines."""
        output = self.output
        if self._config.dry_run:
            return describe_work(
                self._runner.stage, self._input, output.units, output.pending_units
            )
        if not output.is_up_to_date:
            self._write_pending_units()
        return format_counts(output.counts, output.status.count_key, self._output_path)

    def _write_pending_units(self) -> None:
        output, stage = self.output, self._runner.stage
        check_cluster_access(self._input.files, self._config, output.directory)
        passthrough = self._load_passthrough_schema()
        if self.use_gpu is None:
            # Ray is started only now, after all validation, and it may resolve the precision.
            self.use_gpu = self._runner.detect_gpu_use()
            output.status.manifest["fingerprint"] = self._build_fingerprint(use_gpu=self.use_gpu)
        lease = output.acquire_lease()
        if output.pending_units:
            if done_count := len(output.units) - len(output.pending_units):
                log.info("Resuming: %d of %d work units are done.", done_count, len(output.units))
            start_ray()
            from ray_jobs.execution.worker import PartDestination

            columns = [(column.name, column.type) for column in stage.schema]
            schema = pa.schema([*build_row_schema(columns), *passthrough.output_fields])
            self._runner.run_units(
                output.pending_units,
                output.counts,
                use_gpu=self.use_gpu,
                passthrough=passthrough,
                destination=PartDestination(output.status.part_files, schema, lease),
                max_row_count=get_max_row_count(output.units, self._input.fields.input_options),
            )
        check_rejects(output.counts, self._config.max_rejects, finished=True)
        output.commit(lease, self._input.list_files())

    def _build_fingerprint(self, *, use_gpu: bool) -> dict[str, Any]:
        stage = self._runner.stage
        return (
            {"stage": stage.name, "format": self._format}
            | stage.get_fingerprint(use_gpu=use_gpu)
            | self._input.fields.get_fingerprint()
            | {"limit": self._config.limit}
        )

    def _infer_stored_gpu_use(self, directory: str) -> bool | None:
        """Return the only GPU use that reproduces the fingerprint in `directory`, if one does.

        A job whose precision `auto` was resolved for a GPU, or for a CPU, resumes on the same.
        """
        stored = (read_metadata(f"{directory}/{MANIFEST_NAME}") or {}).get("fingerprint")
        if not isinstance(stored, dict):
            return None
        matches = []
        for use_gpu in (False, True):
            try:
                fingerprint = self._runner.stage.get_fingerprint(use_gpu=use_gpu)
            except InputError:  # The device does not support the precision.
                continue
            if all(stored.get(key) == value for key, value in fingerprint.items()):
                matches.append(use_gpu)
        return matches[0] if len(matches) == 1 else None

    def _load_passthrough_schema(self) -> PassthroughSchema:
        if not self._input.fields.keep:
            return PassthroughSchema()
        stored = self.output.get_or_create_metadata("kept", self._infer_passthrough_schema)
        return PassthroughSchema.from_json(stored)

    def _infer_passthrough_schema(self) -> dict[str, Any]:
        return PassthroughSchema.infer(
            self._input.files,
            self._input.fields,
            typed=self._format == "parquet",
            limit=self._config.limit,
            scanner=self._input.scanner,
        ).to_json()
