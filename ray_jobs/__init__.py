"""factsum's stages as Ray jobs, and its command line."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ray_jobs.dataset import summarize_dataset

__all__ = ["summarize_dataset"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the commands that need no Ray never load it.
    if name != "summarize_dataset":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ray_jobs.dataset import summarize_dataset

    return summarize_dataset
