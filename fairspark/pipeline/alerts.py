"""Telling somebody when a gate's state changes, through Apprise. No failure here changes a verdict."""

import hashlib
import json
import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

from fairspark.checks.verdict import Verdict
from fairspark.errors import ConfigError, FairsparkError, attempt
from fairspark.extras import require_installed
from fairspark.pipeline.config import Output
from fairspark.report.terminal import plain
from fairspark.results import Audit
from fairspark.sources.secrets import Secrets, fill
from fairspark.store.store import Store

_ALL_IS_WELL = json.dumps(["pass", []])
_KINDS = {"pass": "success", "warn": "warning"}
_TITLES = {"pass": "passes again", "warn": "warns", "fail": "fails", "inconclusive": "is inconclusive"}
# A group may be called <!channel>, @all or [x](http://...), and must ring nobody and link nowhere.
_NO_MARKUP = {"<": "‹", ">": "›", "@": "@\u200b", "](": "]\u200b("}
_LONGEST_ERROR = 1_000
_UNDELIVERED, _MOST_LOST = (
    "undelivered",
    10,
)  # A state that any other differs from, with the titles that were lost.

log = logging.getLogger("fairspark")


class Alerts:
    """Each method returns what became of the alert, in words for the run's output, or "" if none was due."""

    def __init__(self, name: str, output: Output, secrets: Secrets) -> None:
        assert output.notify is not None
        self._name, self._notify, self._output, self._secrets = name, output.notify, output, secrets

    def validate(self) -> None:
        for number in range(len(self._notify.urls)):
            self._service(number)

    def of_audit(self, audit: Audit, period: str | None, report: str | None) -> str:
        breaches = sorted({each for verdict in audit.judged for each in _in_breach(verdict)})
        title = f"{self._name} {_TITLES[audit.status]}" + (f" ({period})" if period else "")
        body = audit.summary(min_group_shown=self._output.min_group_shown)
        state = json.dumps([audit.status, breaches])
        return self._send(state, title, body, _KINDS.get(audit.status, "failure"), report)

    def of_error(self, error: Exception, period: str | None) -> str:
        told = (
            str(error)
            if isinstance(error, FairsparkError)
            else f"{type(error).__name__}. The job's log has the rest."
        )
        title = f"{self._name} could not be run" + (f" ({period})" if period else "")
        told = self._secrets.hide(told)[:_LONGEST_ERROR]
        body = f"The run ended with an error.\n\n{told}"
        return self._send(json.dumps(["error", []]), title, body, "failure", None)

    def _send(self, state: str, title: str, body: str, kind: str, report: str | None) -> str:
        store, last = self._memory()
        body = _as_text(body) + (f"\n\nReport: {report}" if report else "")
        sent, undelivered, failures = {}, {}, []
        for number, url in enumerate(self._notify.urls):
            service = attempt(partial(self._service, number))
            if isinstance(service, FairsparkError):  # Told even on a quiet night, before it matters.
                failures.append(str(service).rstrip("."))
                continue
            key = hashlib.sha256(fill(url).encode()).hexdigest()[:16]
            if state == last.get(key, _ALL_IS_WELL) or key in sent:
                continue
            was, lost = json.loads(last.get(key, _ALL_IS_WELL))
            lost = [each for each in lost if each != title] if was == _UNDELIVERED else []
            preface = _as_text(f"Not delivered before: {'; '.join(lost)}.\n\n") if lost else ""
            if self._deliver(service, _as_text(title), preface + body, kind):
                sent[key] = state
            else:
                undelivered[key] = json.dumps([_UNDELIVERED, [*lost, title][-_MOST_LOST:]])
                failures.append(f"URL {number + 1} did not take it, and the next run will try again")
        try:
            if (sent or undelivered) and store:
                store.note_alerts(self._name, undelivered | sent)
        except Exception:
            failures.append("it could not be noted in the store, so it may come again")
        successes = [f"sent to {len(sent)} of {len(self._notify.urls)}"] if sent else []
        outcome = "; ".join(successes + failures)
        if failures:
            log.warning("The alert of %s: %s.", self._name, self._secrets.hide(outcome))
        return self._secrets.hide(outcome)

    def _memory(self) -> tuple[Store | None, dict[str, str]]:
        """The store may be the very reason for an alert."""
        try:
            store = Store(fill(str(self._notify.store or self._output.store)))
            return store, store.last_alerts(self._name)
        except Exception:
            return None, {}

    def _service(self, number: int) -> Any:
        require_installed("apprise", "`notify`")
        import apprise

        service = apprise.Apprise()
        logger = logging.getLogger("apprise")
        was_disabled, logger.disabled = logger.disabled, True  # It would log the URL.
        try:
            is_known = service.add(fill(self._notify.urls[number]))
        finally:
            logger.disabled = was_disabled
        if not is_known:
            raise ConfigError(
                f"URL {number + 1} of `notify` is none that Apprise knows, such as slack:// or mailto://."
            )
        return service

    def _deliver(self, service: Any, title: str, body: str, kind: str) -> bool:
        try:
            return bool(service.notify(body=body, title=title, notify_type=kind, body_format="text"))
        except Exception:
            return False


def _in_breach(verdict: Verdict) -> Iterator[tuple[str, ...]]:
    """What stays the same from night to night: no figure, and not which window shows it."""
    if verdict.status != "pass":
        groups = [
            breach.group
            for breach in (verdict.breaches if verdict.status == "fail" else verdict.evidence.beyond)
        ]
        yield from (
            (verdict.check.criterion, verdict.segment, verdict.attribute, group) for group in groups or [""]
        )


def _as_text(text: str) -> str:
    text = plain(text).plain
    for mark, harmless in _NO_MARKUP.items():
        text = text.replace(mark, harmless)
    return text
