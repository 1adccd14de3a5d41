"""The S3 client of this process, with retries and error translation."""

import errno
import re
from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any

import boto3
import urllib3
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_random_exponential

from summarizer.errors import InputError, JobError, StorageAccessError

RETRY_TIMEOUT_SECONDS = 300
# Until S3 has responded once, the most likely cause of a connection error is a wrong endpoint.
INITIAL_RETRY_TIMEOUT_SECONDS = 5
# botocore does not wrap the errors that urllib3 and the socket raise in the middle of a body.
TRANSPORT_ERRORS = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    urllib3.exceptions.HTTPError,
    ConnectionError,
)
_TRANSIENT_STATUSES = (408, 409, 500, 502, 503, 504)
_TRANSIENT_CODES = ("RequestTimeout", "BadDigest", "IncompleteBody")
_THROTTLING_STATUSES = (429, 509)
_THROTTLING_CODE_PATTERN = re.compile(
    r"Throttl|SlowDown|TooManyRequests|(?:Request|Bandwidth)LimitExceeded"
)
_EXPIRED_TOKEN_CODES = ("ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired")
_EXPIRED_LOGIN_ERRORS = (
    exceptions.TokenRetrievalError,
    exceptions.UnauthorizedSSOTokenError,
    exceptions.LoginRefreshRequired,
)
# botocore has no exception class for temporary credentials that it cannot renew.
_EXPIRED_REFRESH_MESSAGE = "refreshed credentials are still expired"


class PreconditionFailedError(JobError):
    """A conditional request failed: the object exists, or has changed."""


class UnsupportedRequestError(StorageAccessError):
    """The store does not implement a header or a parameter of the request."""


@dataclass(slots=True)
class _ClientState:
    client: Any = None
    is_anonymous: bool = False
    has_responded: bool = False


_state = _ClientState()
_client_lock = Lock()  # A client is thread-safe, but its creation is not.


def get_client() -> Any:
    """Return the shared client. It is anonymous if the AWS settings provide no credentials."""
    with _client_lock:
        if _state.client is None:
            session = boto3.Session()
            _state.is_anonymous = session.get_credentials() is None
            _state.client = _create_client(session, is_anonymous=_state.is_anonymous)
        return _state.client


def reset_client() -> None:
    """Discard the shared client, so that the next request reads the AWS settings again."""
    with _client_lock:
        _state.client = None


def extend_retry_timeout() -> None:
    """Retry for `RETRY_TIMEOUT_SECONDS` from now on, because the endpoint is known to be right."""
    _state.has_responded = True


def _create_client(session: boto3.Session, *, is_anonymous: bool) -> Any:
    config = Config(
        retries={"mode": "standard", "total_max_attempts": 2},
        connect_timeout=10,
        max_pool_connections=16,
        # Some stores refuse the default CRC trailer. Uploads carry Content-MD5 instead.
        request_checksum_calculation="when_required",
    )
    if is_anonymous:
        config = config.merge(Config(signature_version=UNSIGNED))
    try:
        return session.client("s3", config=config)
    except ValueError:  # Its message repeats the endpoint, which may hold a password.
        raise StorageAccessError(
            "AWS_ENDPOINT_URL is not a valid URL. Check the AWS settings."
        ) from None


def send_request[T](uri: str, request: Callable[[Any, dict[str, str]], T]) -> T:
    """Return the result of `request`, retrying transient errors and translating the others.

    Args:
        uri: the object or prefix that the request is about.
        request: is called with the client, and a dict of the `Bucket` and `Key` of `uri`.
    """
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    retrying = Retrying(
        retry=retry_if_exception(_should_retry),
        wait=_compute_backoff_seconds,
        stop=_has_timed_out,
        reraise=True,
    )
    try:
        result = retrying(lambda: request(get_client(), {"Bucket": bucket, "Key": key}))
    except exceptions.ClientError as error:
        raise _translate_response_error(uri, error) from None
    except _EXPIRED_LOGIN_ERRORS:
        raise _create_expired_token_error(uri) from None
    except (*TRANSPORT_ERRORS, exceptions.CredentialRetrievalError) as error:
        raise JobError(f"Cannot reach S3 for {uri}: {_redact_credentials(error)}") from None
    except exceptions.BotoCoreError as error:
        raise StorageAccessError(
            f"Cannot use {uri}: {_redact_credentials(error)}. Check the AWS settings."
        ) from None
    except RuntimeError as error:
        if _EXPIRED_REFRESH_MESSAGE in str(error):
            raise _create_expired_token_error(uri) from None
        raise
    extend_retry_timeout()
    return result


def _get_retry_timeout() -> float:
    return RETRY_TIMEOUT_SECONDS if _state.has_responded else INITIAL_RETRY_TIMEOUT_SECONDS


def _compute_backoff_seconds(retry_state: RetryCallState) -> float:
    return wait_random_exponential(0.25, max=_get_retry_timeout() / 30)(retry_state)


def _has_timed_out(retry_state: RetryCallState) -> bool:
    return (retry_state.seconds_since_start or 0) >= _get_retry_timeout()


def _should_retry(error: BaseException) -> bool:
    if not isinstance(error, exceptions.ClientError):
        return isinstance(error, (*TRANSPORT_ERRORS, exceptions.CredentialRetrievalError))
    status, code = _get_status_and_code(error)
    if _is_throttled(status, code) or status in _TRANSIENT_STATUSES or code in _TRANSIENT_CODES:
        extend_retry_timeout()
        return True
    if status in (401, 403) and _state.is_anonymous:
        # The credential endpoint of an instance role may have timed out at the first lookup.
        reset_client()
        get_client()
        return not _state.is_anonymous
    return False


def _get_status_and_code(error: exceptions.ClientError) -> tuple[int, str]:
    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
    return status, error.response["Error"].get("Code") or str(status)


def _is_throttled(status: int, code: str) -> bool:
    return status in _THROTTLING_STATUSES or bool(_THROTTLING_CODE_PATTERN.search(code))


def _translate_response_error(uri: str, error: exceptions.ClientError) -> Exception:
    """Only the error code is repeated, because the server's message may quote a credential."""
    status, code = _get_status_and_code(error)
    if code in _EXPIRED_TOKEN_CODES:
        return _create_expired_token_error(uri)
    if _is_throttled(status, code):
        return JobError(f"S3 is still throttling requests for {uri} ({code}). Reduce --workers.")
    if code == "NoSuchBucket":
        return StorageAccessError(f"The bucket of {uri} does not exist. Check its name.")
    if code == "InvalidObjectState":
        return InputError(f"{uri} is archived. Restore it.")
    if status == 404:
        return FileNotFoundError(errno.ENOENT, "There is no such object", uri)
    if status == 412:
        return PreconditionFailedError(f"{uri} changed while it was in use.")
    if status == 501 or code == "NotImplemented":
        return UnsupportedRequestError(f"The store does not implement a request for {uri}.")
    if status in (401, 403) and _state.is_anonymous:
        return StorageAccessError(
            f"S3 refused access to {uri} ({code}). The request was anonymous, because no AWS "
            "credentials were found. Set the AWS keys, a profile or an instance role."
        )
    if status in (400, 401, 403) and code not in _TRANSIENT_CODES:
        return StorageAccessError(
            f"S3 refused access to {uri} ({code}). Check the AWS keys, region and policy."
        )
    return JobError(f"S3 failed on {uri} ({code}).")


def _create_expired_token_error(uri: str) -> JobError:
    return JobError(
        f"Cannot access {uri}: the AWS session token has expired. Renew the credentials, then "
        "resume the job."
    )


def _redact_credentials(error: Exception) -> str:
    return re.sub(r"//[^/\s]*@", "//", str(error))
