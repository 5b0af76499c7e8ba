"""The independent verifier. It shares no code with the engine, and needs only `cryptography`.

report = verify("season-1.zip", key="league.example+3e47f254+ARpc…")
report.ok, report.fault, report.to_json(), report.to_text()
"""

from league_verify.bundle import single_file
from league_verify.faults import Fault, UsageError
from league_verify.limits import Limits
from league_verify.report import Report
from league_verify.verification import verify

__all__ = ["Fault", "Limits", "Report", "UsageError", "single_file", "verify"]
