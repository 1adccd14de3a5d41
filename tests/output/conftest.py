import pytest

from tests.samples import write_corpus


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A directory with an input of 12 rows in 3 work units. Row 5 is rejected."""
    monkeypatch.setattr("summarizer.corpus.plan.MIN_UNIT_BYTES", 1000)
    texts = ["reject" if row == 5 else f"Row {row}.".ljust(250) for row in range(12)]
    write_corpus(tmp_path / "in/a.jsonl", [{"text": text} for text in texts])
    return tmp_path
