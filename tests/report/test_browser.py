"""The page in a real browser, with group names that try to act as markup."""

import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import fairspark as fs
from tests.conftest import need
from tests.report.pages import CHECKS, SCORED, charts, words
from tests.tables import random_table

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --dump-dom"
NAMES = [
    "<script>document.title='r'+'an'</script>",
    "</text></svg><img src=/seen onerror=\"document.title='r'+'an'\">",
    "\"'><link rel=stylesheet href=/seen>{{ 7 * 7 }}",
    "__proto__",
    "constructor",
    "東京 فرع \u202e\x07",
]


@pytest.fixture
def visit(tmp_path):
    """Opens a page from a local server, and gives its document and the paths that were asked for."""
    need(CHROMIUM, "put chromium on PATH")
    served, asked = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(served[-1].encode() if self.path == "/" else b"")

        def log_message(self, *_):
            pass

    def open_page(page):
        served.append(page)
        asked.clear()
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
        command = [CHROMIUM, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / str(len(served))}"]
        address = f"http://127.0.0.1:{server.server_port}/"
        done = subprocess.run([*command, address], capture_output=True, check=True, timeout=120)
        return done.stdout.decode(), set(asked) - {"/", "/favicon.ico"}

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield open_page
        server.shutdown()


def test_names_stay_text_and_the_page_asks_for_nothing(visit):
    table = random_table(0, 3000).assign(race=np.resize(NAMES, 3000), region=np.repeat(NAMES[:2], 1500))
    table = table.assign(s=table.s * np.where(table.race == NAMES[1], 0.6, 1)).rename(
        columns={"race": NAMES[0]}
    )
    audit = fs.audit(table, groups=NAMES[0], segments="region", checks=CHECKS, **SCORED)
    audit.about["name"] = f"</title>{NAMES[1]}"
    history = audit.verdicts().assign(period=NAMES[1], fewest_people=100)
    page = audit.to_html(history=history, impact_ratios=True, costs=(1, 1))

    # The page's own policy would stop a script anyway, so it is taken out to test the escaping alone.
    assert "default-src 'none'" in page
    document, asked = visit(page.replace("Content-Security-Policy", "none"))
    assert not asked
    assert "<title>The gate is closed" in document
    assert len(charts(document)) == 9
    assert document.count('class="mark-line role-mark') >= 4 * len(NAMES)
    assert all(name in words(document) for name in NAMES[3:5])
    assert "&lt;script&gt;document.title" in document
    assert "\u202e" not in document

    document, asked = visit(NAMES[1])  # Unescaped, the same name does both.
    assert asked == {"/seen"}
    assert "<title>ran</title>" in document
