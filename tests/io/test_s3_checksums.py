"""Corruption between the store and the reader is detected by the object's checksum."""

import base64
import hashlib
import io
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from werkzeug import Response

from summarizer.corpus.fields import Fields
from summarizer.corpus.formats.rows import UnreadableFileError
from summarizer.corpus.reader import FileSplit, read_records
from summarizer.io import s3, s3_reader, storage
from summarizer.io.s3_checksums import ChecksumMismatchError

DATA = random.Random(0).randbytes(3000)


def put_object(bucket, key, data, algorithm="CRC32"):
    name = bucket.removeprefix("s3://")
    s3.get_client().put_object(Bucket=name, Key=key, Body=data, ChecksumAlgorithm=algorithm)
    return f"{bucket}/{key}"


def corrupt_last_byte(request, body):
    return body[:-1] + bytes([body[-1] ^ 1])


@pytest.fixture
def streaming(monkeypatch):
    """Small objects are read like large ones."""
    monkeypatch.setattr(s3_reader, "MAX_PREFETCH_BYTES", 0)
    monkeypatch.setattr(s3_reader, "_BUFFER_BYTES", 700)


@pytest.mark.parametrize("algorithm", ["CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"])
def test_partial_read_of_a_small_object_is_verified(store, bucket, algorithm):
    uri = put_object(bucket, "a.bin", DATA, algorithm)
    with storage.open_file(uri) as stream:
        stream.seek(100)
        assert stream.read(10) == DATA[100:110]
    store.transform_body = corrupt_last_byte
    with pytest.raises(ChecksumMismatchError):
        storage.open_file(uri)


def test_transient_corruption_of_a_small_object_is_retried(store, bucket):
    uri = put_object(bucket, "a.bin", DATA)
    store.requests.clear()
    store.transform_body = lambda _, body: body[::-1] if len(store.requests) == 1 else body
    assert storage.read_bytes(uri) == DATA


@pytest.mark.parametrize("is_corrupt", [False, True])
def test_stream_is_verified_across_seeks(store, bucket, streaming, is_corrupt):
    with storage.open_file(put_object(bucket, "a.bin", DATA)) as stream:
        assert stream.read(1000) == DATA[:1000]
        stream.seek(2500)
        assert stream.read() == DATA[2500:]
        stream.seek(10)
        if is_corrupt:
            store.transform_body = corrupt_last_byte
            with pytest.raises(ChecksumMismatchError):
                stream.read()
        else:
            assert stream.read() == DATA[10:]


@pytest.mark.parametrize("part_sizes", [(1000, 1500, 500), (3000,), (3000, 0)])
@pytest.mark.parametrize("reports_part_sizes", [True, False])
def test_composite_checksum_is_verified(store, bucket, streaming, part_sizes, reports_part_sizes):
    """moto ignores part numbers in HEAD requests, so the responses are built here."""
    source, body = io.BytesIO(DATA), DATA
    digests = b"".join(hashlib.sha256(source.read(size)).digest() for size in part_sizes)
    checksum = f"{base64.b64encode(hashlib.sha256(digests).digest()).decode()}-{len(part_sizes)}"

    def intercept_request(request):
        if request.method == "GET":
            return Response(body, headers={"ETag": '"1"', "x-amz-checksum-sha256": checksum})
        if not reports_part_sizes:
            return store.make_error(501, "NotImplemented")
        part_size = part_sizes[int(request.args["partNumber"]) - 1]
        return Response(bytes(part_size), 206, {"x-amz-mp-parts-count": len(part_sizes)})

    store.intercept = intercept_request
    assert storage.read_bytes(f"{bucket}/a.bin") == DATA
    if reports_part_sizes:
        body = b"x" + DATA[1:]
        with pytest.raises(ChecksumMismatchError):
            storage.read_bytes(f"{bucket}/a.bin")


@pytest.mark.parametrize("key", ["a.jsonl", "a.parquet"])
def test_corrupt_input_is_an_unreadable_file(store, bucket, key):
    data = b'{"text": "The mill closed."}\n'
    if key == "a.parquet":
        sink = io.BytesIO()
        pq.write_table(pa.table({"text": ["The mill closed."]}), sink, compression="none")
        data = sink.getvalue()
    uri = put_object(bucket, key, data)
    store.transform_body = lambda request, body: body.replace(b"mill", b"mall")
    with pytest.raises(UnreadableFileError, match="does not match its checksum"):
        list(read_records([FileSplit(uri)], Fields()))
