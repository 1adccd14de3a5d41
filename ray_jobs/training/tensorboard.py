"""Training metrics as TensorBoard event files."""

import tempfile
from pathlib import Path

from tensorboardX import SummaryWriter

from summarizer.io import storage


def log_scalars(uri: str, step: int, metrics: dict[str, float]) -> None:
    """Write the `metrics` of `step` to `uri`: one file per step, because S3 cannot append."""
    with tempfile.TemporaryDirectory() as directory:
        with SummaryWriter(directory) as writer:
            for name, value in metrics.items():
                writer.add_scalar(name, value, step)
        [events_path] = Path(directory).iterdir()
        storage.write_atomic(uri, events_path.read_bytes())
