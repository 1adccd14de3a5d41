"""The conversion subprocess. It answers pickled requests until its standard input is closed."""

import os
import pickle
import resource
import signal
import sys
from pkgutil import resolve_name

from summarizer.errors import InputError
from summarizer.text.structured_text import StructuredText

# By name, so that a library is imported only for its own format.
_CONVERTERS = {
    "Markdown": "summarizer.conversion.markdown:convert_markdown",
    "HTML": "summarizer.conversion.html:convert_html",
    "PDF": "summarizer.conversion.pdf:convert_pdf",
    "DOCX": "summarizer.conversion.docx:convert_docx",
    "EML": "summarizer.conversion.email:convert_email",
    "SRT": "summarizer.conversion.subtitles:convert_srt",
    "WebVTT": "summarizer.conversion.subtitles:convert_vtt",
}
_MAX_CAUSE_CHARS = 200


def serve_requests(max_cpu_seconds: float, max_memory_bytes: int) -> None:
    """Convert each (format name, content), within `max_cpu_seconds` and `max_memory_bytes`."""
    if sys.platform == "linux":  # macOS does not enforce this limit.
        _, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if hard_limit == resource.RLIM_INFINITY or hard_limit > max_memory_bytes:
            resource.setrlimit(resource.RLIMIT_DATA, (max_memory_bytes, hard_limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    responses = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library's output must not corrupt the responses.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        format_name, content = pickle.load(sys.stdin.buffer)
        # The default action of SIGPROF terminates the process, even inside native code.
        signal.setitimer(signal.ITIMER_PROF, max_cpu_seconds)
        response = _convert_content(format_name, content)
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(response, responses)
        responses.flush()


def _convert_content(format_name: str, content: str | bytes) -> StructuredText | Exception:
    try:
        return resolve_name(_CONVERTERS[format_name])(content)
    except (InputError, ImportError) as error:
        return error
    except MemoryError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:_MAX_CAUSE_CHARS].rstrip('.')}"
        return InputError(f"The document is not valid {format_name} ({cause}).")


if __name__ == "__main__":
    serve_requests(float(sys.argv[1]), int(sys.argv[2]))
