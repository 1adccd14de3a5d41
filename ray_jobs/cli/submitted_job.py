"""The program that a submitted job runs on the head node. Its arguments are `check|run ARG...`."""

import sys
from contextlib import redirect_stdout

from ray_jobs.cli.main import main
from ray_jobs.submission.entrypoint import PrefixedStdout, check_command

if __name__ == "__main__":
    _, mode, *argv = sys.argv
    with redirect_stdout(PrefixedStdout()):
        sys.exit(main(argv, check_command) if mode == "check" else main(argv))
