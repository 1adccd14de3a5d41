"""Reading one file that holds one document."""

from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.formats.registry import get_format
from summarizer.corpus.reader import FileSplit, read_records
from summarizer.errors import InputError
from summarizer.io import storage
from summarizer.text.document import Text


def read_document_file(path: str) -> Text:
    """Return the document in the file at `path`, or raise InputError."""
    uri = storage.resolve_uri(path)
    if not storage.is_file(uri):
        raise InputError(f"There is no file at {path}. Check the path.")
    find_files([path])  # Raises for an unknown extension.
    if not get_format(uri).is_single_document:
        raise InputError(
            f"{path} is a table of documents. Pass its texts to summarize_many, "
            "or run `factsum summarize` on it."
        )
    [record] = read_records([FileSplit(uri)], Fields())
    if record.error:
        raise InputError(f"{path}: {record.error}")
    return record.text
