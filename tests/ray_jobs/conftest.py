import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def temporary_root(monkeypatch):
    """An empty TMPDIR for subprocesses, short enough for a private Ray to use."""
    tempfile.gettempdir()  # Caches this process's own directory first.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as directory:
        monkeypatch.setenv("TMPDIR", directory)
        yield Path(directory)
