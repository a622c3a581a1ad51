import os
import shutil

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from _labkit.files import WINDOWS

from .postgres_server import programs, running_server
from .service_process import missing

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="module")  # for longer, its event loop would stand in papermill's way
def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def postgres():
    with running_server(programs() or missing("PostgreSQL server")) as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def address(request, tmp_path):
    """An empty database for the service."""
    from tibetan_spans.service.store import open_store

    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/100% #{'' if WINDOWS else '?'}.sqlite"
    url = request.getfixturevalue("postgres")
    store = open_store(url)
    with store.engine.begin() as connection:
        connection.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    store.close()
    return url
