"""Base model resolution, against a hub cache in a temporary directory."""

from unittest.mock import patch

import pytest

from summarizer import InputError
from summarizer.models.bundle import Bundle
from summarizer.runtime.pretrained import BasePin, PretrainedResolver

FILES = ("model.safetensors", "config.json", "tokenizer.json")
NAME, OLD_REVISION, NEW_REVISION = "example/encoder", "a" * 40, "b" * 40


def write_model(directory, content="original"):
    directory.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        (directory / name).write_text(f"{content} {name}")
    return directory


def read_pin(directory):
    return PretrainedResolver().resolve(str(directory)).pin


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A cached hub repository whose main branch is at NEW_REVISION."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    directory = tmp_path / "hub" / "models--example--encoder"
    write_model(directory / "snapshots" / NEW_REVISION, "updated")
    (directory / "refs").mkdir()
    (directory / "refs" / "main").write_text(NEW_REVISION)
    return directory


def test_unpinned_model_records_the_revision_of_main(repository):
    pin = PretrainedResolver().resolve(NAME).pin
    assert (pin.revision, tuple(pin.checksums)) == (NEW_REVISION, FILES)
    assert BasePin.from_metadata(pin.to_metadata()) == pin


def test_pinned_revision_is_used_after_main_has_moved(repository):
    snapshot = write_model(repository / "snapshots" / OLD_REVISION)
    pin = BasePin(read_pin(snapshot).checksums, OLD_REVISION)
    model = PretrainedResolver(pins={NAME: pin}).resolve(NAME)
    assert (model.directory, model.pin) == (snapshot, pin)


def test_uncached_pinned_revision_is_downloaded(repository, tmp_path):
    pin = BasePin(read_pin(write_model(tmp_path / "copy")).checksums, OLD_REVISION)

    def download(name, file, revision):
        return str(write_model(repository / "snapshots" / (revision or NEW_REVISION)) / file)

    with patch("huggingface_hub.hf_hub_download", download):
        assert PretrainedResolver(pins={NAME: pin}).resolve(NAME).pin == pin


def test_failed_download_names_the_revision(repository):
    with pytest.raises(InputError, match=f"Cannot fetch .*{OLD_REVISION}.*--base"):
        PretrainedResolver(pins={NAME: BasePin({}, OLD_REVISION)}).resolve(NAME)


@pytest.mark.parametrize("file", FILES)
def test_modified_file_is_refused_by_name(tmp_path, file):
    pin = read_pin(write_model(tmp_path))
    (tmp_path / file).write_text("modified")
    with pytest.raises(InputError, match=f"differs in {file}. "):
        PretrainedResolver([str(tmp_path)], {NAME: pin}).resolve(NAME)


def test_checksums_select_the_search_directory(tmp_path):
    other, expected = write_model(tmp_path / "other", "other"), write_model(tmp_path / "expected")
    pin = BasePin(read_pin(expected).checksums, OLD_REVISION)
    model = PretrainedResolver([str(other), str(expected)], {NAME: pin}).resolve(NAME)
    assert (model.directory, model.pin) == (expected, pin)


def test_pin_with_only_the_weights_checksum_accepts_any_tokenizer(tmp_path):
    checksum = read_pin(write_model(tmp_path)).checksums["model.safetensors"]
    pins = {NAME: BasePin.from_metadata({"base_sha256": checksum})}
    original_key = PretrainedResolver([str(tmp_path)], pins).get_cache_key(NAME)
    (tmp_path / "tokenizer.json").write_text("modified")
    assert PretrainedResolver([str(tmp_path)], pins).get_cache_key(NAME) != original_key


def test_shipped_base_models_are_fully_pinned():
    for name in ("facts", "groups", "rewriter"):
        pin = BasePin.from_metadata(Bundle.load("facts").get_component(name).metadata)
        assert (len(pin.revision), tuple(pin.checksums)) == (40, FILES)
