"""A job's input: its files, its fields, and where whole files are scanned."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ray_jobs.execution.cluster import check_cluster
from ray_jobs.execution.job_config import JobConfig
from ray_jobs.startup import has_cluster_address
from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.reader import expand_wildcard_fields
from summarizer.corpus.scanner import FileScanner
from summarizer.io.storage import File

log = logging.getLogger(__name__)
# The driver scans less than this before an actor pool would have started.
_MIN_BYTES_TO_SCAN_ON_WORKERS = 1_000_000_000
_MAX_FILES_CHECKED_ON_NODES = 100


class JobInput:
    """Resolves a command's input paths and field options.

    Args:
        paths: Files, directories, globs or `s3://` URIs.
        config: The job's options.
        needs_reference: Whether each row must have a reference summary.
        group: The field by which an evaluation is grouped.
        query: The field that holds each row's query.
        keep: The fields to copy to the output. `*` stands for all.
        is_local: Whether the command runs without Ray.
    """

    def __init__(
        self,
        paths: Sequence[str],
        config: JobConfig,
        *,
        needs_reference: bool = False,
        group: str | None = None,
        query: str | None = None,
        keep: Sequence[str] = (),
        is_local: bool = False,
    ) -> None:
        self._paths = paths
        self.fields = Fields(
            text=config.text_field,
            id=config.id_field,
            reference=config.reference_field if needs_reference else None,
            needs_reference=needs_reference,
            group=group,
            query=query,
            keep=tuple(dict.fromkeys(keep)),
            input_options=config.get_input_options(),
        )
        self.files = self.list_files(warn=True)
        self.scanner = FileScanner() if is_local else ClusterScanner(config)
        if "*" in keep:
            self.fields = expand_wildcard_fields(
                self.files, self.fields, limit=config.limit, scanner=self.scanner
            )

    def list_files(self, *, warn: bool = False) -> list[File]:
        """List the input as it is now. `warn` logs the files that are skipped."""
        return find_files(
            self._paths, input_format=self.fields.input_options.input_format, warn=warn
        )


def check_cluster_access(files: list[File], config: JobConfig, *output_uris: str) -> None:
    """Check `config.gpus`, and that every node sees `output_uris` and a sample of `files`."""
    sample = files[:: len(files) // _MAX_FILES_CHECKED_ON_NODES + 1]
    check_cluster(reads=[file.uri for file in sample], writes=output_uris, gpus=config.gpus)


@dataclass(frozen=True, slots=True)
class _ScanWorker[T]:
    function: Callable[[File], T]

    def setup(self) -> None:
        pass

    def process_item(self, file: File) -> tuple[File, T]:
        return file, self.function(file)


@dataclass(frozen=True, slots=True)
class ClusterScanner(FileScanner):
    """Scans a large input on the cluster, since the driver alone would take hours on terabytes."""

    config: JobConfig

    def map_files[T](self, function: Callable[[File], T], files: list[File]) -> Iterable[T]:
        """Return `function` of each of `files`, in order."""
        byte_count = sum(file.size for file in files)
        is_large = len(files) > 1 and byte_count > _MIN_BYTES_TO_SCAN_ON_WORKERS
        if self.config.dry_run or not (is_large and has_cluster_address()):
            return FileScanner().map_files(function, files)
        check_cluster_access(files, self.config)
        from ray_jobs.execution.actor_pool import ActorPool

        log.info("Scanning %d large files on the cluster.", len(files))
        pool = ActorPool(_ScanWorker(function), max_workers=self.config.workers)
        results = dict(pool.map_unordered(files))
        return [results[file] for file in files]
