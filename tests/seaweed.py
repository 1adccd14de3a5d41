"""A real S3 server which can be killed and started again."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from summarizer.io import s3, storage

_SERVICES = ("master", "volume", "filer", "s3")
_USERS = {"test": ["Admin", "Read", "Write", "List"], "reader": ["Read", "List"]}


class Seaweed:
    def __init__(self, directory, host="127.0.0.1"):
        self._directory, self._host = directory, host
        with ExitStack() as stack:
            probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)]
            options = (f"{name}.port{kind}" for name in _SERVICES for kind in ("", ".grpc"))
            self._ports = {
                option: probe.getsockname()[1]
                for option, probe in zip(options, probes, strict=True)
            }
        identities = [
            {
                "name": key,
                "credentials": [{"accessKey": key, "secretKey": "test"}],
                "actions": actions,
            }
            for key, actions in _USERS.items()
        ]
        (directory / "s3.json").write_text(json.dumps({"identities": identities}))

    def __enter__(self):
        options = [
            *("-dir=.", f"-ip={self._host}", f"-ip.bind={self._host}", "-s3", "-s3.config=s3.json"),
            *("-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=100"),
            "-master.telemetry=false",
            *(f"-{option}={port}" for option, port in self._ports.items()),
        ]
        with (self._directory / "log").open("a") as log:
            self._process = subprocess.Popen(
                ["weed", "server", *options], cwd=self._directory, stdout=log, stderr=log
            )
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def go_down(self, seconds):
        self.__exit__()
        time.sleep(seconds)
        self.__enter__()

    @contextmanager
    def as_s3(self, monkeypatch):
        """Point this process, and those that it starts, at the server. Yields a new bucket."""
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{self._host}:{self._ports['s3.port']}")
        s3.reset_client()
        s3.extend_retry_timeout()  # It may still be starting.
        bucket = f"s3://bucket-{secrets.token_hex(4)}"
        try:
            s3.send_request(
                bucket, lambda client, address: client.create_bucket(Bucket=address["Bucket"])
            )
            storage.write_atomic(f"{bucket}/ready", b"The first write is slow." * 100)
            storage.delete_file(f"{bucket}/ready")
            yield bucket
        finally:
            s3.reset_client()
