"""A client for a cluster's Jobs API, with errors that a user can act on."""

import asyncio
import logging
import os
import re
import secrets
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import aiohttp
import ray
import requests
from ray.job_submission import JobDetails, JobSubmissionClient

from summarizer.errors import InputError, JobError

_VERSION_ENDPOINT = "/api/version"
_CONNECT_TIMEOUT_SECONDS = 10
_REQUEST_TIMEOUT_SECONDS = 300  # A request may upload the package.
_RECONNECT_DELAY_SECONDS = 2


class _ClientWithTimeouts(JobSubmissionClient):
    """Ray's client has no timeouts, and no public way to set them or to get the server version."""

    def _do_request(self, method: str, endpoint: str, **options: Any) -> requests.Response:
        is_version_check = endpoint == _VERSION_ENDPOINT
        timeout = _CONNECT_TIMEOUT_SECONDS if is_version_check else _REQUEST_TIMEOUT_SECONDS
        return super()._do_request(method, endpoint, timeout=timeout, **options)

    def get_server_ray_version(self) -> str | None:
        return self._server_ray_version


class JobsApi:
    """A connection to a cluster's dashboard.

    Args:
        address: the value of `--address`. None means `RAY_API_SERVER_ADDRESS`, an HTTP
            `RAY_ADDRESS`, or 127.0.0.1:8265, in that order.

    Raises:
        InputError: if no cluster responds there, or it refuses the token.
    """

    def __init__(self, address: str | None) -> None:
        self.address = _resolve_address(address)
        # Ray's client prefers this variable to its `address` argument.
        os.environ["RAY_API_SERVER_ADDRESS"] = self.address
        logging.getLogger("ray").setLevel(logging.ERROR)
        for name in ("dashboard_sdk", "job.sdk"):
            logging.getLogger(f"ray.dashboard.modules.{name}").setLevel(logging.ERROR)
        try:
            self._client = self._create_client()
        except OSError, RuntimeError, KeyError, TypeError:
            raise InputError(
                f"No Ray cluster responds at {self.address}. Check --address, which names Ray's "
                "dashboard (port 8265), and any port forwarding."
            ) from None

    def check_ray_version(self) -> None:
        """Raise InputError if the cluster's Ray version differs from the local one."""
        if (server_version := self._client.get_server_ray_version()) != ray.__version__:
            raise InputError(
                f"The cluster runs Ray {server_version}, and this machine {ray.__version__}. "
                "Install the same version on both."
            )

    def start_job(self, argv: list[str], runtime_env: dict[str, Any]) -> str:
        """Run the command `argv` on the head node in `runtime_env`, and return the job's id."""
        job_id = f"factsum-{secrets.token_hex(6)}"
        with self._translate_errors(job_id):
            return self._client.submit_job(
                entrypoint=shlex.join(argv), submission_id=job_id, runtime_env=runtime_env
            )

    def get_details(self, job_id: str) -> JobDetails:
        """Return the status, entrypoint and exit code of `job_id`."""
        with self._translate_errors(job_id):
            return self._client.get_job_info(job_id)

    def get_logs(self, job_id: str) -> str:
        """Return the log of `job_id` so far, in which stdout and stderr are merged."""
        with self._translate_errors(job_id):
            return self._client.get_job_logs(job_id)

    def stop_job(self, job_id: str) -> bool:
        """Send SIGTERM to `job_id`, and return whether it was running."""
        with self._translate_errors(job_id):
            return self._client.stop_job(job_id)

    def delete_job(self, job_id: str) -> None:
        """Remove the finished `job_id` from the dashboard."""
        with self._translate_errors(job_id):
            self._client.delete_job(job_id)

    def follow_job(self, job_id: str, write_log: Callable[[str], object]) -> JobDetails:
        """Pass each new chunk of the log of `job_id` to `write_log`, until the job ends."""
        written_length = 0

        async def stream_log() -> None:
            nonlocal written_length
            offset = 0  # Each connection replays the log from its start.
            async for chunk in self._client.tail_job_logs(job_id):
                write_log(chunk[max(written_length - offset, 0) :])
                offset += len(chunk)
                written_length = max(written_length, offset)

        while not (details := self.get_details(job_id)).status.is_terminal():
            try:
                asyncio.run(stream_log())
            except aiohttp.ClientError, RuntimeError:  # A proxy may close an idle connection.
                time.sleep(_RECONNECT_DELAY_SECONDS)
        write_log(self.get_logs(job_id)[written_length:])
        return details

    def _create_client(self) -> _ClientWithTimeouts:
        try:
            return _ClientWithTimeouts(self.address)
        except ray.exceptions.AuthenticationError:
            pass
        # Without a token, Ray's client raises that before it sends any request.
        response = requests.get(self.address + _VERSION_ENDPOINT, timeout=_CONNECT_TIMEOUT_SECONDS)
        if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise InputError(
                f"The cluster at {self.address} needs its token, which is missing or wrong. "
                "Put it in RAY_AUTH_TOKEN or ~/.ray/auth_token."
            )
        raise InputError(
            f"The cluster at {self.address} (Ray {response.json()['ray_version']}) has token "
            "authentication disabled. Set RAY_AUTH_MODE=disabled to use it."
        )

    @contextmanager
    def _translate_errors(self, job_id: str) -> Iterator[None]:
        try:
            yield
        except OSError:
            raise JobError(f"The cluster at {self.address} no longer responds.") from None
        except RuntimeError as error:
            if "status code 404" in str(error):
                raise InputError(f"The cluster at {self.address} has no job {job_id}.") from None
            raise JobError(f"The cluster at {self.address} failed: {error}") from None


def _resolve_address(address: str | None) -> str:
    address = address or os.environ.get("RAY_API_SERVER_ADDRESS")
    ray_address = os.environ.get("RAY_ADDRESS", "")
    if not address and ray_address not in ("", "auto", "local"):
        if not ray_address.startswith("http"):
            raise InputError("RAY_ADDRESS is not a dashboard URL. Add --address http://HEAD:8265.")
        address = ray_address
    address = address or "127.0.0.1:8265"
    if "@" in address or not re.match(r"https?://|(?!\w+://)", address):
        raise InputError("The address must have the form http://HEAD:8265, with no password.")
    return (address if "://" in address else f"http://{address}").rstrip("/")
