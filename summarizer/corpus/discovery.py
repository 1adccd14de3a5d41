"""Expansion of the paths, directories, globs and S3 prefixes that a user names into files."""

import logging
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from summarizer.corpus.formats.registry import FORMATS, detect_format_name, get_format
from summarizer.corpus.formats.streams import STANDARD_INPUT, stat_standard_input
from summarizer.corpus.globbing import GlobState, list_matching_files
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.io.storage import File

log = logging.getLogger(__name__)

MANIFEST_NAME = "_run.json"
PART_FILE_PATTERN = re.compile(r"part-(\d{6,})\.(?:parquet|jsonl|csv)")
"""Matches the name of a job's output file, and captures its work unit number."""
_JOB_FILE_PATTERN = re.compile(
    rf"(?P<directory>.*?)/(?:(?P<part>{PART_FILE_PATTERN.pattern})"
    rf"|_(?:rejects|guard|counters)/{PART_FILE_PATTERN.pattern}"
    r"|_(?:run|plan(?:-\d+)?|kept|keywords|writer)\.json)"
)
_UNSUPPORTED_COMPRESSIONS = {
    "7z",
    "br",
    "bz2",
    "gzip",
    "lz4",
    "lzma",
    "snappy",
    "xz",
    "zip",
    "zstd",
}
_SUPPORTED_FORMATS = (
    f"factsum reads {', '.join(f'.{name}' for name in FORMATS)}, plain or as .gz or .zst."
)


def find_files(
    inputs: Iterable[str], *, input_format: str | None = None, warn: bool = True
) -> list[File]:
    """Return the files that `inputs` name, in order and without duplicates.

    A file that this process's standard output or standard error is redirected to is left out.

    Args:
        inputs: paths, directories, globs, S3 prefixes, or "-" for standard input.
        input_format: the format of every file. If None, unknown extensions are skipped.
        warn: whether to log the number of skipped files.
    """
    if input_format:
        get_format("", input_format)  # Raises for an unknown name.
    inputs = list(inputs)
    files = {file.uri: file for name in inputs for file in _expand_input(name, input_format, warn)}
    for uri in files:
        if uri.encode(errors="replace").decode() != uri:
            raise InputError(f"The file name {uri!a} is not UTF-8. Rename it.")
    if inputs and not files:
        raise InputError(
            f"The only input file in {', '.join(inputs)} is this command's own redirected output. "
            "Redirect the output to another file."
        )
    return list(files.values())


def _expand_input(name: str, input_format: str | None, warn: bool) -> list[File]:
    if name == STANDARD_INPUT:
        return [stat_standard_input()]
    uri = storage.resolve_uri(name)
    if storage.is_file(uri) and (file := storage.stat_file(uri)):
        files = _exclude_redirected_output([file])
        if files and not detect_format_name(uri, input_format):
            raise InputError(
                f"Cannot tell the format of {name} from its extension. {_SUPPORTED_FORMATS} "
                "Rename it, or pass --input-format."
            )
        return files

    directory, files = uri, list_matching_files(uri, GlobState())
    if not files and (wildcard := re.search(r"/[^/]*[*?[]", uri)):
        directory = uri[: wildcard.start()]
        segments = tuple(uri[wildcard.start() + 1 :].split("/"))
        files = list_matching_files(directory, GlobState(segments))
    if not files:
        storage.stat_file(uri)  # Raises if there is an object to which access is denied.
        raise InputError(f"There is no file at {name}. Check the path.")
    if not (files := _exclude_redirected_output(files)):
        return []
    return _select_known_formats(name, _exclude_job_files(files, directory), input_format, warn)


def _exclude_redirected_output(files: list[File]) -> list[File]:
    output_statuses = []
    for descriptor in (1, 2):
        with suppress(OSError):  # The descriptor may be closed.
            output_statuses.append(os.fstat(descriptor))

    def is_output(uri: str) -> bool:
        status = os.stat(uri)
        return any(os.path.samestat(status, output_status) for output_status in output_statuses)

    return [file for file in files if storage.is_s3(file.uri) or not is_output(file.uri)]


def _exclude_job_files(files: list[File], input_directory: str) -> list[File]:
    """Drop the files that a job wrote, except for the part files of `input_directory` itself."""
    has_manifest = cache(lambda directory: storage.stat_file(f"{directory}/{MANIFEST_NAME}"))

    def is_job_file(uri: str) -> bool:
        match = _JOB_FILE_PATTERN.fullmatch(uri)
        if not match or not match["directory"].startswith(input_directory):
            return False
        is_requested = match["part"] and match["directory"] == input_directory
        return not is_requested and bool(has_manifest(match["directory"]))

    return [file for file in files if not is_job_file(file.uri)]


def _exclude_dataset_cards(files: list[File]) -> list[File]:
    """Drop each README.md if all other readable `files` are tables, which it describes."""
    others = [file for file in files if not file.uri.lower().endswith("/readme.md")]
    formats = [FORMATS[name] for file in others if (name := detect_format_name(file.uri))]
    is_dataset = formats and not any(file_format.is_single_document for file_format in formats)
    return others if is_dataset else files


def _select_known_formats(
    name: str, files: list[File], input_format: str | None, warn: bool
) -> list[File]:
    selected, skipped_uris = [], []
    for file in _exclude_dataset_cards(files):
        if detect_format_name(file.uri, input_format):
            selected.append(file)
            continue
        stem, _, extension = file.uri.lower().rpartition(".")
        if extension in _UNSUPPORTED_COMPRESSIONS and detect_format_name(stem):
            raise InputError(f"Cannot decompress {file.uri}. {_SUPPORTED_FORMATS}")
        skipped_uris.append(file.uri)
    if not selected:
        raise InputError(
            f"No file in {name} has a known format. {_SUPPORTED_FORMATS} "
            "For other extensions, pass --input-format."
        )
    if warn and skipped_uris:
        log.warning(
            "Skipping %d files of unknown format, such as %s.", len(skipped_uris), skipped_uris[0]
        )
    return selected
