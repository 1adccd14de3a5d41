from unittest.mock import Mock

import pytest

from summarizer.runtime.cache import get_or_create_cached

DATA = bytes(range(256))


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTSUM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_entry_is_created_once_for_each_key():
    create = Mock(side_effect=[b"first", b"second"])
    assert [get_or_create_cached(key, create) for key in "abab"] == [b"first", b"second"] * 2


def test_every_truncation_and_bit_flip_rebuilds_the_entry(cache_directory):
    get_or_create_cached("key", lambda: DATA)
    [path] = cache_directory.iterdir()
    intact = path.read_bytes()
    for index in range(0, len(intact), 7):
        flipped = bytearray(intact)
        flipped[index] ^= 1 << index % 8
        for corrupt in (intact[:index], flipped):
            path.write_bytes(corrupt)
            assert get_or_create_cached("key", lambda: DATA) == DATA
            assert path.read_bytes() == intact


def test_unwritable_cache_still_returns_the_data(cache_directory, caplog):
    cache_directory.write_text("a file, not a directory")
    assert get_or_create_cached("key", lambda: DATA) == DATA
    assert "FACTSUM_CACHE" in caplog.text
