"""What `submit` reports when its address is not a usable cluster."""

import json
import socket
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest


@pytest.fixture(autouse=True)
def missing_token(monkeypatch, tmp_path):
    from ray._raylet import AuthenticationTokenLoader

    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(tmp_path))
        patch.setenv("RAY_API_SERVER_ADDRESS", "")  # So that the client's value is undone.
        patch.delenv("RAY_AUTH_TOKEN", raising=False)
        AuthenticationTokenLoader.instance().reset_cache()
        yield
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def serve_response(status, body):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_submit_reports_an_address_where_nothing_listens(factsum):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        status, _, message = factsum("submit", "--address", address, "--", "summarize", "/a.txt")
    assert status == 2
    assert message.startswith(f"factsum: No Ray cluster responds at http://{address}.")


@pytest.mark.parametrize(
    ("http_status", "body", "expected_message"),
    [
        (401, "Unauthorized: Missing authentication token", "needs its token"),
        (200, json.dumps({"ray_version": "2.61.0"}), "Set RAY_AUTH_MODE=disabled"),
        (200, "<html>Another service</html>", "No Ray cluster responds"),
        (200, "[]", "No Ray cluster responds"),
        (404, "{}", "No Ray cluster responds"),
    ],
)
def test_token_is_requested_only_if_the_server_needs_one(
    factsum, http_status, body, expected_message
):
    with serve_response(http_status, body) as address:
        status, _, message = factsum("stop", "factsum-0123456789ab", "--address", address)
    assert status == 2
    assert expected_message in message
