"""`tibetan-spans serve` in a process of its own, for the tests and the benchmark."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from _labkit.files import WINDOWS

SERVE = [sys.executable, "-m", "tibetan_spans", "serve", "--port", "0"]
posix_only = pytest.mark.skipif(
    WINDOWS, reason="needs links, file modes, or to move a file that is open"
)


def missing(what: str) -> None:
    """Skip a test for want of a program, or in CI on Linux fail it."""
    needed = os.environ.get("CI") == "true" and sys.platform == "linux"
    (pytest.fail if needed else pytest.skip)(f"no {what} here")


def environment(**settings: str) -> dict[str, str]:
    """This process's environment, with no settings of the service but these."""
    others = {key: value for key, value in os.environ.items() if "TIBETAN_SPANS" not in key}
    return others | {f"TIBETAN_SPANS_{key.upper()}": value for key, value in settings.items()}


@contextmanager
def serving(folder: Path, *options: str, **settings: str) -> Iterator[tuple[str, int]]:
    """Start a server on loopback, working in `folder`, and give its URL and process id."""
    command, variables = [*SERVE, *options], environment(**settings)
    with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.PIPE) as server:
        try:
            said = b""
            for line in server.stderr or ():
                if found := re.match(rb"Serving on (http://[\d.:]+)", line):
                    yield found[1].decode(), server.pid
                    return
                said += line
            raise RuntimeError(said.decode())
        finally:
            server.terminate()
            sys.stderr.write(server.communicate()[1].decode())
