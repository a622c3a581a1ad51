"""The review page's storage in Firefox, which gives each local file an origin of its own."""

import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

from salamanca_abbr.records import Edit, Line, Reading
from salamanca_abbr.review.page import review_page

# Firefox looks up no host, and so calls none of its own services.
PREFERENCES = 'user_pref("network.dns.disabled", true); user_pref("network.proxy.type", 0);'
# Presses the keys once the page is ready, waits until they are stored, and reads the header.
PRESS = """async (keys) => {
  while (!document.body.dataset.ready) await new Promise((go) => setTimeout(go, 20));
  for (const key of keys)
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  await new Promise((go) => (indexedDB.open("salamanca-abbr-review").onsuccess = ({ target }) =>
    (target.result.transaction("log").objectStore("log").count().onsuccess = go)));
  return ["count", "unsaved"].map((id) => document.getElementById(id).textContent).join("; ");
}"""


@contextmanager
def firefox(profile):
    """A function that opens a file in a new tab, by WebDriver BiDi, and presses keys there."""
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("no Firefox on PATH")
    profile.mkdir(exist_ok=True)
    (profile / "user.js").write_text(PREFERENCES)
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    home = os.environ | {"HOME": str(profile)}
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=home)

    def send(method, **params):
        socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        answer = json.loads(socket.recv(timeout=90))
        assert answer["type"] == "success", answer
        return answer["result"]

    def visit(path, *keys):
        tab = send("browsingContext.create", type="tab")["context"]
        send("browsingContext.navigate", context=tab, url=path.as_uri(), wait="complete")
        script = f"({PRESS})({json.dumps(keys)})"
        done = send(
            "script.evaluate", expression=script, target={"context": tab}, awaitPromise=True
        )
        return done["result"]["value"]

    try:
        address = next(found[0] for row in process.stderr if (found := re.search(r"ws://\S+", row)))
        with connect(f"{address}/session", proxy=None, open_timeout=60) as socket:
            send("session.new", capabilities={})
            yield visit
            send("browser.close")
        process.communicate(timeout=60)
    finally:
        process.kill()


def test_work_on_a_local_file_outlasts_a_restart_and_a_corrected_typo(tmp_path):
    path = tmp_path / "review.html"

    def make(words):
        stream = [Reading(Line(f"q̃ {word}"), (Edit(0, 2, "q̃", "que", 0.9),)) for word in words]
        path.write_text(review_page([("Ley", [stream])]), "utf-8")

    make(range(20))
    with firefox(tmp_path / "profile") as visit:
        assert visit(path, "Enter") == visit(path) == "20 of 20 decided; 20 not saved"
    make(["x", *range(1, 20)])
    with firefox(tmp_path / "profile") as visit:
        assert visit(path) == "18 of 20 decided; 20 not saved"
