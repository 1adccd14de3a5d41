"""A disk cache for artifacts derived from a bundle. Any entry can be deleted at any time."""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

from summarizer.io import storage

log = logging.getLogger(__name__)
_DIGEST_BYTES = hashlib.sha256().digest_size


def get_or_create_cached(key: str, create: Callable[[], bytes]) -> bytes:
    """Return the entry for `key`. If it is missing or corrupt, call `create` and store the result.

    An entry's file holds the SHA-256 of the data, followed by the data.
    """
    directory = Path(os.environ.get("FACTSUM_CACHE") or user_cache_path("factsum"))
    path = directory / hashlib.sha256(key.encode()).hexdigest()[:32]
    if (data := _read_entry(path)) is not None:
        return data
    data = create()
    try:
        storage.write_atomic(str(path), hashlib.sha256(data).digest() + data)
    except OSError as error:
        log.warning(
            "Cannot cache the model (%s). Set FACTSUM_CACHE to a writable directory.", error
        )
    return data


def _read_entry(path: Path) -> bytes | None:
    try:
        # A buffered reader would copy the data, which is tens of megabytes, a second time.
        with path.open("rb", buffering=0) as file:
            digest, data = file.read(_DIGEST_BYTES), file.read()
    except OSError:
        return None
    if digest != hashlib.sha256(data).digest():
        log.warning("The cache entry %s does not match its checksum. Rebuilding it.", path)
        return None
    return data
