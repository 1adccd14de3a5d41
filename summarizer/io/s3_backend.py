"""Storage in S3, or in a store with the same API."""

import base64
import hashlib
from contextlib import closing, suppress
from functools import partial
from typing import IO, Any

from botocore.exceptions import ClientError

from summarizer.io.backend import File
from summarizer.io.s3 import PreconditionFailedError, UnsupportedRequestError, send_request
from summarizer.io.s3_reader import open_object

_KEYS_PER_RETRY = 10_000
"""A listing that fails is repeated from the last multiple of this many keys."""


class S3Backend:
    """A `StorageBackend` for `s3://` URIs."""

    def stat_file(self, uri: str) -> File | None:
        if "/" in uri.removeprefix("s3://"):
            with suppress(FileNotFoundError):
                response = send_request(uri, _head_object)
                return File(uri, response["ContentLength"], response["ETag"])
        return None

    def list_files(self, directory: str) -> list[File]:
        bucket = directory.split("/")[2]
        files: list[File] = []
        token = None
        while True:
            result = send_request(f"{directory}/", partial(_list_objects, starting_token=token))
            files += (
                File(f"s3://{bucket}/{item['Key']}", item["Size"], item["ETag"])
                for item in result.get("Contents", [])
                if not item["Key"].endswith("/")
            )
            if not (token := result.get("NextToken")):
                return sorted(files, key=lambda file: file.uri)

    def open_file(self, uri: str) -> IO[bytes]:
        return open_object(uri)

    def write_atomic(self, uri: str, data: bytes) -> None:
        _put_object(uri, data)

    def create_file(self, uri: str, data: bytes) -> bool:
        try:
            _put_object(uri, data, IfNoneMatch="*")
        except PreconditionFailedError:
            return False
        except UnsupportedRequestError:  # Backblaze B2, for one, has no conditional put.
            if self.stat_file(uri):
                return False
            _put_object(uri, data)
        return True

    def delete_file(self, uri: str) -> None:
        with suppress(FileNotFoundError):
            send_request(uri, lambda client, address: client.delete_object(**address))


def _head_object(client: Any, address: dict[str, str]) -> dict[str, Any]:
    try:
        return client.head_object(**address)
    except ClientError as error:
        if error.response["ResponseMetadata"]["HTTPStatusCode"] not in (400, 403):
            raise
    # A HEAD response has no body, so only a GET distinguishes an expired token from a denial.
    response = client.get_object(**address)
    with closing(response["Body"]):
        return response


def _list_objects(
    client: Any, address: dict[str, str], starting_token: str | None
) -> dict[str, Any]:
    pages = client.get_paginator("list_objects_v2").paginate(
        Bucket=address["Bucket"],
        Prefix=address["Key"],
        PaginationConfig={"MaxItems": _KEYS_PER_RETRY, "StartingToken": starting_token},
    )
    return pages.build_full_result()


def _put_object(uri: str, data: bytes, **conditions: str) -> None:
    digest = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
    parameters = {"Body": data, "ContentMD5": digest, **conditions}
    send_request(uri, lambda client, address: client.put_object(**address, **parameters))
