import threading
from xml.sax.saxutils import escape

import pytest
from moto.server import create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server

from summarizer.io import s3


class FaultInjector:
    """WSGI middleware around moto, which records requests and can replace responses."""

    def __init__(self):
        self._application = create_backend_app("s3")
        self.requests = []
        self.intercept = lambda request: None
        """Returns a response, or None to let moto handle the request."""
        self.transform_body = lambda request, body: body

    @staticmethod
    def make_error(status, code, message="Injected."):
        body = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
        return Response(body, status)

    def __call__(self, environ, start_response):
        request = Request(environ)
        self.requests.append(request)
        if (response := self.intercept(request)) is not None:
            request.get_data()
            return response(environ, start_response)
        response = Response.from_app(self._application, environ, buffered=True)
        if request.method == "GET" and response.status_code < 300:
            response.response = [self.transform_body(request, response.get_data())]
        return response(environ, start_response)


@pytest.fixture
def store(bucket, monkeypatch):
    """Routes this process's S3 requests through a `FaultInjector`, without backoff delays."""
    injector = FaultInjector()
    server = make_server("127.0.0.1", 0, injector, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.port}")
    monkeypatch.setattr(s3, "_state", s3._ClientState())
    monkeypatch.setattr(s3, "RETRY_TIMEOUT_SECONDS", 20)
    monkeypatch.setattr(s3, "_compute_backoff_seconds", lambda retry_state: 0)
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    yield injector
    server.shutdown()
