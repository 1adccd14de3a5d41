"""Counting the tokens of a summary with the tokenizer that a user names."""

import hashlib
from functools import lru_cache
from pathlib import Path

from summarizer.errors import InputError

_FILE_NAME = "tokenizer.json"


class TokenCounter:
    """Counts tokens. It pickles with its vocabulary, so a worker needs no hub and no directory.

    Args:
        tokenizer_json: the content of a `tokenizer.json`.

    Attributes:
        checksum: identifies the tokenizer in a fingerprint, regardless of its location.
    """

    def __init__(self, tokenizer_json: bytes) -> None:
        from tokenizers import Tokenizer

        self._json = tokenizer_json
        self.checksum = hashlib.sha256(tokenizer_json).hexdigest()[:16]
        self._tokenizer = Tokenizer.from_buffer(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return TokenCounter, (self._json,)

    def count_tokens(self, text: str) -> int:
        """Return the number of tokens in `text`, without the special tokens around a sequence."""
        return len(self._tokenizer.encode(text, add_special_tokens=False))


def load_token_counter(tokenizer: str | Path) -> TokenCounter:
    """Load `tokenizer`: a directory that contains `tokenizer.json`, or a Hugging Face hub name.

    Raises:
        InputError: if the file cannot be fetched or parsed.
    """
    is_local = Path(tokenizer).is_dir()
    path = Path(tokenizer, _FILE_NAME) if is_local else _fetch_tokenizer_file(str(tokenizer))
    try:
        return _read_token_counter(path.resolve(), path.stat().st_mtime_ns)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {_FILE_NAME} of the tokenizer {tokenizer}: {error}"
        ) from None


@lru_cache(maxsize=4)
def _read_token_counter(path: Path, modification_time: int) -> TokenCounter:
    """`modification_time` is part of the cache key, so a changed file is read again."""
    return TokenCounter(path.read_bytes())


def _fetch_tokenizer_file(name: str) -> Path:
    """Return the path in the hub's cache. The hub is contacted only if the file is not cached."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, _FILE_NAME)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, _FILE_NAME))
    except Exception as error:  # The hub client's errors share no base class.
        raise InputError(
            f"Cannot fetch the tokenizer {name} ({type(error).__name__}). Check the name and the "
            f"network, or pass a directory that contains {_FILE_NAME}."
        ) from error
