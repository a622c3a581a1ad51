"""A throwaway PostgreSQL server with Outliner's tables, for the tests and the benchmark."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "lotus-Pond-108"
OUTLINER_TABLES = """
CREATE TABLE outliner_documents (id text PRIMARY KEY, filename text, content text, status text);
CREATE TABLE outliner_segments (
    id text PRIMARY KEY, document_id text REFERENCES outliner_documents, segment_index int,
    label text, span_start int, span_end int, text text, is_annotated boolean,
    title text, title_span_start int, title_span_end int,
    author text, author_span_start int, author_span_end int
);
"""


def programs() -> Path | None:
    """The folder of the server's programs, if they are installed."""
    if os.name == "nt":  # `running_server` needs Unix sockets and users
        return None
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running_server(binaries: Path) -> Iterator[str]:
    """Start a server on loopback that asks for a password, and give its URL."""
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *arguments: str) -> None:
            command = [str(binaries / program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        login = ["--username=editor", "--auth=scram-sha-256", "--pwfile=password"]
        run("initdb", *login, "--encoding=UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "start", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://editor:{PASSWORD}@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
