"""The decision rule. A gate opens only on evidence, and fails a gap that is too large and more than noise."""

from typing import Literal

from fairspark.checks.evidence import Evidence, Status

Rule = Literal["significant", "observed", "certified"]


def fails(evidence: Evidence, rule: Rule) -> bool:
    return evidence.is_real or (rule == "observed" and evidence.is_beyond)


def cannot_tell(evidence: Evidence, rule: Rule) -> bool:
    """Whether a segment decides nothing, so that it covers nobody."""
    is_undecided = any(problem.effect == "undecided" for problem in evidence.problems)
    return not fails(evidence, rule) and (is_undecided or (evidence.is_beyond and evidence.is_too_small))


def is_certified(evidence: Evidence) -> bool:
    is_clean = evidence.coverage.is_enough and not evidence.is_beyond and not evidence.problems
    return is_clean and evidence.is_proven_within


def decide(evidence: Evidence, rule: Rule) -> Status:
    if fails(evidence, rule):
        return "fail"
    is_blocked = any(problem.effect == "blocking" for problem in evidence.problems)
    is_unproven = rule == "certified" and not is_certified(evidence)
    if not evidence.coverage.is_enough or is_blocked or is_unproven:
        return "inconclusive"
    return "warn" if evidence.is_beyond or evidence.problems else "pass"
