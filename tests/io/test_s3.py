"""S3 requests against moto, with injected faults."""

import base64
import hashlib
import json
import secrets

import pytest
import urllib3
from werkzeug import Response

from summarizer.corpus.discovery import find_files
from summarizer.corpus.fields import Fields
from summarizer.errors import InputError, JobError, StorageAccessError
from summarizer.io import s3, s3_backend, storage
from summarizer.output.lease import LeaseLostError
from summarizer.output.manifest import JobOutput

TEXT = b"The mill closed."
OPERATIONS = {
    "stat": storage.stat_file,
    "list": storage.list_files,
    "read": storage.read_bytes,
    "write": lambda uri: storage.write_atomic(uri, TEXT),
    "delete": storage.delete_file,
}


@pytest.fixture
def uri(bucket, store):
    storage.write_atomic(f"{bucket}/in/a.txt", TEXT)
    store.requests.clear()
    return f"{bucket}/in/a.txt"


@pytest.fixture
def no_credentials(uri, monkeypatch, tmp_path):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    for name in ("AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    s3.reset_client()


@pytest.mark.parametrize(
    ("status", "code"),
    [(503, "SlowDown"), (429, "TooManyRequests"), (400, "Throttling"), (403, "RequestThrottled")],
)
@pytest.mark.parametrize("operation", ["stat", "read"])
def test_throttling_is_retried_from_the_first_request(
    store, uri, monkeypatch, status, code, operation
):
    monkeypatch.setattr(s3, "INITIAL_RETRY_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(s3._state, "has_responded", False)
    error = store.make_error(status, code)
    store.intercept = lambda request: error if len(store.requests) <= 7 else None
    assert OPERATIONS[operation](uri)
    assert len(store.requests) > 7


def test_throttling_past_the_timeout_is_a_job_error(store, uri, monkeypatch):
    monkeypatch.setattr(s3, "RETRY_TIMEOUT_SECONDS", 0)
    store.intercept = lambda request: store.make_error(400, "Throttling")
    with pytest.raises(JobError, match="still throttling"):
        storage.read_bytes(uri)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_expired_token_is_a_resumable_error(store, uri, operation):
    store.intercept = lambda request: store.make_error(400, "ExpiredToken", "token=hunter2")
    with pytest.raises(JobError, match=r"token has expired.*resume") as raised:
        OPERATIONS[operation](uri)
    assert "hunter2" not in str(raised.value)


def test_expired_credentials_that_cannot_be_refreshed_are_a_resumable_error(uri, monkeypatch):
    monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T00:00:00Z")
    s3.reset_client()
    with pytest.raises(JobError, match="token has expired"):
        storage.read_bytes(uri)


def test_upload_sends_content_md5_and_no_flexible_checksum(store, uri):
    storage.write_atomic(uri, TEXT)
    [request] = store.requests
    assert base64.b64decode(request.headers["Content-MD5"]) == hashlib.md5(TEXT).digest()
    assert [name for name, _ in request.headers if "checksum" in name.lower()] == []


@pytest.mark.parametrize("behavior", ["refuses", "ignores"])
def test_job_starts_on_a_store_without_conditional_puts(store, bucket, uri, behavior):
    def intercept_request(request):
        if request.environ.pop("HTTP_IF_NONE_MATCH", None) and behavior == "refuses":
            return store.make_error(501, "NotImplemented")

    def open_output(words):
        fingerprint = {"stage": "summarize", "format": "jsonl", "limit": None, "words": words}
        return JobOutput(f"{bucket}/out", find_files([uri]), Fields(), fingerprint)

    store.intercept = intercept_request
    first, second = open_output(10), open_output(20)
    lease = first.acquire_lease()
    with pytest.raises(LeaseLostError):
        second.acquire_lease()
    lease.check_held()
    assert json.loads(storage.read_bytes(f"{bucket}/out/_run.json"))["fingerprint"]["words"] == 10
    assert len(open_output(10).units) == 1
    if behavior == "refuses":
        assert not storage.write_if_absent(uri, b"Other text.")
        assert storage.read_bytes(uri) == TEXT


def test_public_object_is_read_without_credentials(store, bucket, uri, request):
    name = bucket.removeprefix("s3://")
    s3.get_client().put_object_acl(Bucket=name, Key="in/a.txt", ACL="public-read")
    request.getfixturevalue("no_credentials")
    store.requests.clear()
    assert [file.uri for file in storage.list_files(f"{bucket}/in")] == [uri]
    assert storage.read_bytes(uri) == TEXT
    assert [sent.headers.get("Authorization") for sent in store.requests] == [None, None]


def test_denied_anonymous_request_names_the_missing_credentials(store, uri, no_credentials):
    store.intercept = lambda request: store.make_error(403, "AccessDenied")
    with pytest.raises(StorageAccessError, match="no AWS credentials were found"):
        storage.read_bytes(uri)


@pytest.mark.parametrize("first_lookup_fails", [False, True])
def test_role_credentials_sign_requests(
    store, uri, no_credentials, monkeypatch, first_lookup_fails
):
    """The role is a container's, whose credential endpoint is a path of the mock server."""
    credentials = {"AccessKeyId": "ROLE", "SecretAccessKey": "test", "Token": "test"}

    def intercept_request(request):
        if request.path == "/role":
            return Response(json.dumps(credentials | {"Expiration": "2100-01-01T00:00:00Z"}))
        if "Credential=ROLE/" not in request.headers.get("Authorization", ""):
            return store.make_error(403, "AccessDenied")

    store.intercept = intercept_request
    endpoint = s3.get_client().meta.endpoint_url
    if not first_lookup_fails:
        s3.reset_client()
    monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{endpoint}/role")
    assert storage.read_bytes(uri) == TEXT
    assert len(store.requests) == 2 + first_lookup_fails


def test_listing_follows_pages_and_survives_a_failed_page(store, bucket, monkeypatch):
    def limit_page_size(params, **_):
        params["MaxKeys"] = 2

    uris = [f"{bucket}/in/é {index:02d}.txt" for index in range(11)]
    for uri in uris:
        storage.write_atomic(uri, TEXT)
    monkeypatch.setattr(s3_backend, "_KEYS_PER_RETRY", 4)
    s3.get_client().meta.events.register("provide-client-params.s3.ListObjectsV2", limit_page_size)
    store.requests.clear()
    error = store.make_error(500, "InternalError")
    store.intercept = lambda request: error if len(store.requests) in (4, 5) else None
    assert [file.uri for file in storage.list_files(f"{bucket}/in")] == uris
    assert sum("continuation-token" not in request.args for request in store.requests) == 1


@pytest.mark.parametrize("error", [urllib3.exceptions.SSLError("bad record"), BrokenPipeError()])
def test_transport_error_in_a_body_is_retried_then_a_job_error(uri, monkeypatch, error):
    def raise_error(*_, **__):
        raise error

    def raise_error_once(*_, **__):
        patch.undo()
        raise error

    with monkeypatch.context() as patch:
        patch.setattr("botocore.response.StreamingBody.read", raise_error_once)
        assert storage.read_bytes(uri) == TEXT
    monkeypatch.setattr("botocore.response.StreamingBody.read", raise_error)
    monkeypatch.setattr(s3, "RETRY_TIMEOUT_SECONDS", 0)
    with pytest.raises(JobError, match="Cannot reach S3"):
        storage.read_bytes(uri)


def test_missing_bucket_is_an_access_error(s3_server):
    with pytest.raises(StorageAccessError, match="does not exist"):
        storage.list_files(f"s3://absent-{secrets.token_hex(4)}/news")


def test_archived_object_is_an_input_error(bucket):
    name = bucket.removeprefix("s3://")
    s3.get_client().put_object(Bucket=name, Key="a.txt", Body=TEXT, StorageClass="GLACIER")
    with pytest.raises(InputError, match="is archived"):
        storage.read_bytes(f"{bucket}/a.txt")


def test_error_omits_a_secret_in_the_uri():
    with pytest.raises(InputError, match="cannot hold keys") as raised:
        storage.resolve_uri("s3://key:hunter2@bucket/news")
    assert "hunter2" not in str(raised.value)
