"""The interface between a stage and whatever runs it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import pyarrow as pa

    from summarizer.corpus.reader import Record
    from summarizer.corpus.rejects import BatchResult
    from summarizer.runtime.factories import DevicePlacement


class Stage(Protocol):
    """A computation over records, run alike in one process, a Ray job and a Ray Data pipeline.

    The driver calls `load`. It may then pickle the stage. Each process that holds a copy calls
    `setup` once, and `process_batch` any number of times.
    """

    @property
    def name(self) -> str:
        """The stage's name in manifests and progress messages."""

    @property
    def schema(self) -> pa.Schema:
        """The columns of the rows that `process_batch` returns."""

    def get_fingerprint(self, *, use_gpu: bool = False) -> dict[str, Any]:
        """Return everything that affects the rows. `use_gpu` resolves the precision `auto`."""

    def load(self, placement: DevicePlacement | None = None) -> None:
        """Do the loading that needs the hub or the export cache, so that no worker needs them.

        Args:
            placement: Runs the networks on a GPU. None runs them on the worker's CPU.
        """

    def setup(self) -> None:
        """Instantiate the models in this process."""

    def process_batch(self, records: list[Record]) -> BatchResult:
        """Return one row for each of `records`, in order.

        Raises:
            InputError: If a record is unusable. `process_records` then isolates and rejects it.
        """
