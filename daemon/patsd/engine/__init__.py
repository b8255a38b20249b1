"""The recommendation engine: similarity, the swarm, preference models and song selection. It performs no I/O."""

from patsd.engine.curator import Curator
from patsd.engine.explanation.rule_summary import Rule, RuleSummary
from patsd.engine.models.feedback import Signal, SignalKind, build_verdict_signals, interleave_signals
from patsd.engine.models.ranker import AblationConfig
from patsd.engine.selection.filters import Limits

__all__ = [
    "AblationConfig",
    "Curator",
    "Limits",
    "Rule",
    "RuleSummary",
    "Signal",
    "SignalKind",
    "build_verdict_signals",
    "interleave_signals",
]
