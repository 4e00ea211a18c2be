"""Alerts, to a webhook and a mail server on 127.0.0.1."""

import email
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import StreamRequestHandler, TCPServer

import pytest

import fairspark as fs
from tests.pipeline.gates import exit_code
from tests.pipeline.nights import CALENDAR, FOUR_FIFTHS, day, gate, gate_file
from tests.servers import free_port
from tests.tables import block, stacked

TOKEN = "made-up-token-of-a-hook"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.is_up:
            self.server.received.append(alert)
        self.send_response(200 if self.server.is_up else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


class Mailbox(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                self.server.received.append(
                    email.message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n")))
                )
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


@contextmanager
def serving(kind, handler):
    with kind(("127.0.0.1", 0), handler) as server:
        server.received, server.is_up, server.place = [], True, f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hook(monkeypatch):
    with serving(HTTPServer, Hook) as server:
        monkeypatch.setenv("HOOK", f"json://{server.place}/{TOKEN}")
        yield server


def notifying(*urls, **more):
    return {"notify": {"urls": list(urls or ["${HOOK}"])}, **more}


def titles(hook):
    return [alert["title"] for alert in hook.received]


def test_each_change_is_sent_once(tmp_path, hook):
    third = block(1000, 0.2, g="C", day=CALENDAR[3])
    nights = [
        day(CALENDAR[0]),
        day(CALENDAR[1], b=0.3),
        day(CALENDAR[2], b=0.25),
        stacked(day(CALENDAR[3], b=0.3), third),
    ]
    nights += [
        stacked(day(CALENDAR[4]), block(20, 0.3, g="C", day=CALENDAR[4])),
        day(CALENDAR[6]),
        day(CALENDAR[7]),
    ]
    rows, output = stacked(*nights), notifying(html=tmp_path / "{period}.html")
    for period in CALENDAR[:8]:
        for _ in ("the run", "its retry"):
            fs.run(gate(tmp_path, rows, output=output if period == CALENDAR[1] else notifying()), period)
    assert titles(hook) == [
        f"gate fails ({CALENDAR[1]})",
        f"gate fails ({CALENDAR[3]})",
        f"gate warns ({CALENDAR[4]})",
        f"gate is inconclusive ({CALENDAR[5]})",
        f"gate passes again ({CALENDAR[6]})",
    ]
    assert [alert["type"] for alert in hook.received] == [
        "failure",
        "failure",
        "warning",
        "failure",
        "success",
    ]
    assert "30.0% for B (300 of 1,000) and 50.0% for A" in hook.received[0]["message"]
    assert hook.received[0]["message"].endswith(f"Report: {tmp_path}/{CALENDAR[1]}.html")


def test_a_failed_delivery_changes_nothing_and_is_tried_again(tmp_path, hook, capsys, caplog):
    with serving(HTTPServer, Hook) as other:
        urls = (
            "${HOOK}",
            f"json://{other.place}/",
            f"json://127.0.0.1:{free_port()}/",
            "${UNSET}",
            f"nonsense://{TOKEN}",
        )
        file = gate_file(tmp_path, day(CALENDAR[0], b=0.3), output=notifying(*urls))
        hook.is_up = False
        assert exit_code("run", file) == 3
        shown = capsys.readouterr().out
        assert "Alert: sent to 1 of 5; URL 1 did not take it" in shown
        assert fs.Store(tmp_path / "store").periods("gate").status.tolist() == ["fail"]
        hook.is_up = True
        assert exit_code("run", file) == 3
        assert (len(hook.received), len(other.received)) == (1, 1)
    assert exit_code("validate", file) == 2
    kept = b"".join(each.read_bytes() for each in (tmp_path / "store").rglob("*.parquet"))
    assert TOKEN not in shown + "".join(capsys.readouterr()) + caplog.text + str(kept)


@pytest.mark.parametrize("fault", ["no column", "a mistake in the config", "no store"])
def test_a_run_that_cannot_be_done_is_sent_and_then_its_recovery(tmp_path, hook, fault):
    changes = {
        "no column": {"spec": {"decision": "e"}},
        "a mistake in the config": {"windw": 7},
        "no store": {"output": notifying(store=tmp_path / "rows.parquet")},
    }[fault]
    file = gate_file(tmp_path, day(CALENDAR[0]), **{"output": notifying(), **changes})
    assert exit_code("run", file, "--period", CALENDAR[0]) == 2
    assert titles(hook)[0].startswith("gate could not be run")
    assert {"no column": "'e' not found", "no store": "is no folder"}.get(fault, "windw") in hook.received[0][
        "message"
    ]
    if fault != "no store":
        assert exit_code("run", file, "--period", CALENDAR[0]) == 2
        fs.run(gate(tmp_path, output=notifying()), CALENDAR[0])
        assert titles(hook)[1:] == [f"gate passes again ({CALENDAR[0]})"]


def test_small_groups_are_hidden_and_names_stay_text(tmp_path, hook):
    name = "<!channel> @all [x](y) \x1b[2J"
    rows = stacked(day(CALENDAR[0], 0.99, 0.3).replace("B", name), block(7, 1 / 7, g="Rare", day=CALENDAR[0]))
    rows = stacked(rows, block(20, 0.99, g="Other", day=CALENDAR[0]))
    output = {"notify": {"urls": "${HOOK}", "report_url": "https://reports.example/{period}.html"}}
    fs.run(gate(tmp_path, rows, output=output))
    (message,) = (alert["message"] for alert in hook.received)
    assert "channel" in message
    assert not any(text in message for text in ("<!", "@all", "](", "\x1b", "Rare", "1 of 7"))
    assert message.endswith(f"https://reports.example/{CALENDAR[0]}.html")


def test_mail(tmp_path):
    with serving(TCPServer, Mailbox) as server:
        url = (
            f"mailto://{server.place}?from=gate@example.com&to=team@example.com&mode=insecure&smtp=127.0.0.1"
        )
        config = gate(tmp_path, day(CALENDAR[0], b=0.3), checks=[FOUR_FIFTHS], output=notifying(url))
        assert fs.run(config).about["alert"] == "sent to 1 of 1"
    (mail,) = server.received
    assert "gate fails" in str(email.header.make_header(email.header.decode_header(mail["Subject"])))
    assert any(
        b"300 of 1,000" in (part.get_payload(decode=True) or b"").replace(b"&nbsp;", b" ")
        for part in mail.walk()
    )


def test_alerts_need_a_memory_and_judging_the_store_sends_none(tmp_path, hook):
    with pytest.raises(fs.ConfigError, match="no alert is sent twice"):
        fs.run(gate(tmp_path, day(CALENDAR[0], b=0.3), output=notifying(store=None)))
    fs.run(gate(tmp_path))
    assert fs.run(gate(tmp_path, output=notifying()), from_store=True).status == "fail"
    assert not hook.received
    output = {"store": None, "notify": {"urls": "${HOOK}", "store": tmp_path / "sent"}}
    fs.run(gate(tmp_path, output=output)), fs.run(gate(tmp_path, output=output))
    assert titles(hook) == ["gate fails"]


def test_a_failure_that_was_not_delivered_is_told_with_the_recovery(tmp_path, hook):
    config = gate(tmp_path, stacked(day(CALENDAR[0], b=0.3), day(CALENDAR[1])), output=notifying())
    for period in (CALENDAR[0], CALENDAR[1], CALENDAR[1]):
        hook.is_up = period != CALENDAR[0]
        fs.run(config, period)
    (alert,) = hook.received
    assert alert["message"].startswith(f"Not delivered before: gate fails ({CALENDAR[0]}).")


def test_only_a_later_period_that_has_come_silences_a_run(tmp_path, hook):
    rows = stacked(day("2020-01-01", b=0.3), day("2020-01-02", b=0.3), day("2020-01-03"), day("2199-01-01"))
    config = gate(tmp_path, rows, output=notifying())
    for period in ("2199-01-01", "2020-01-02", "2020-01-03", "2020-01-01"):
        audit = fs.run(config, period)
    assert titles(hook) == ["gate fails (2020-01-02)", "gate passes again (2020-01-03)"]
    assert audit.about["alert"] == "none, as the store has a later period, 2020-01-03"


def test_a_day_that_comes_late_and_fails_is_told(tmp_path, hook):
    terms = {"output": notifying(), "label_delay": 2, "spec": {"label": "d"}}
    fs.run(gate(tmp_path, day(CALENDAR[0]), **terms), CALENDAR[0])
    rows = stacked(day(CALENDAR[0]), day(CALENDAR[1], b=0.1), day(CALENDAR[2]))
    for _ in ("the run", "its retry"):
        fs.run(gate(tmp_path, rows, **terms), CALENDAR[2])
    assert titles(hook) == [f"gate fails ({CALENDAR[1]})", f"gate passes again ({CALENDAR[2]})"]
