from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.corpus.options import InputOptions
from summarizer.corpus.reader import FileSplit, read_records


def read_input(path, *, encoding=None, input_format=None, **fields):
    """Return the records of every file that `path` names."""
    options = InputOptions(encoding=encoding, input_format=input_format)
    splits = [FileSplit(file.uri) for file in find_files([str(path)], input_format=input_format)]
    return list(read_records(splits, Fields(**fields, input_options=options)))


def read_content(directory, name, content, **options):
    """Write `content` to the file `name`, and return its records."""
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_input(directory / name, **options)


def assert_results(records, expected):
    """Compare each text with a string, and each error with a one-element list of its substring."""
    assert len(records) == len(expected)
    for record, item in zip(records, expected, strict=True):
        if isinstance(item, list):
            assert item[0] in str(record.error)
        else:
            assert (record.error, record.text) == (None, item)
