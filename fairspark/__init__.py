"""Group fairness audits and gates for Spark tables, in one scan."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fairspark.api import audit, read_spark, scan
from fairspark.checks.base import Check
from fairspark.checks.criteria import AucGap, Calibration, Independence, Separation, Sufficiency
from fairspark.checks.drift import Drift
from fairspark.errors import ConfigError, FairsparkError, GateError, InputError, LimitError, MergeError
from fairspark.model.spec import Spec
from fairspark.model.tally import Tally
from fairspark.results import Audit
from fairspark.sample import lending_sample
from fairspark.sources.source import Source
from fairspark.version import __version__

if TYPE_CHECKING:
    from fairspark.pipeline.runner import run
    from fairspark.policy import Policy
    from fairspark.proxy import Proxies, ProxyCheck, ProxyLimit, proxies
    from fairspark.store.store import Store

# Loaded on first use, so that a plain audit starts quickly.
_LAZY = {
    "Store": "store.store",
    "run": "pipeline.runner",
    "Policy": "policy",
    "Proxies": "proxy",
    "ProxyCheck": "proxy",
    "ProxyLimit": "proxy",
    "proxies": "proxy",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'fairspark' has no attribute {name!r}")
    return getattr(import_module(f"fairspark.{_LAZY[name]}"), name)


__all__ = [
    "AucGap",
    "Audit",
    "Calibration",
    "Check",
    "ConfigError",
    "Drift",
    "FairsparkError",
    "GateError",
    "Independence",
    "InputError",
    "LimitError",
    "MergeError",
    "Policy",
    "Proxies",
    "ProxyCheck",
    "ProxyLimit",
    "Separation",
    "Source",
    "Spec",
    "Store",
    "Sufficiency",
    "Tally",
    "__version__",
    "audit",
    "lending_sample",
    "proxies",
    "read_spark",
    "run",
    "scan",
]
