"""Read-only passes over input files before a job starts."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import batched

from summarizer.io.storage import File, is_s3

S3_THREAD_COUNT = 16
_FILES_PER_BATCH = 256


class FileScanner:
    """Applies a function to files in this process. A subclass may distribute the calls."""

    def map_files[T](self, function: Callable[[File], T], files: list[File]) -> Iterable[T]:
        """Yield the result of the picklable `function` for each of `files`, in order."""
        if not any(is_s3(file.uri) for file in files):
            yield from map(function, files)
            return
        with ThreadPoolExecutor(S3_THREAD_COUNT) as executor:
            for batch in batched(files, _FILES_PER_BATCH):
                yield from executor.map(function, batch)
