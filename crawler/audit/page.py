"""The audit of one page."""

from dataclasses import dataclass

from crawler.audit import baseline
from crawler.audit.model import Finding, PageAudit, Severity, Verdict
from crawler.markup.document import Document
from crawler.markup.model import Markup, Problem, ProblemCode
from crawler.markup.terms import types_of

_ADVICE = {
    ProblemCode.INVALID_JSON: (
        Severity.ERROR,
        "Write the block with a JSON serialiser; search engines may ignore all of it.",
    ),
    ProblemCode.EMPTY_BLOCK: (Severity.INFO, "Fill the block or remove it."),
    ProblemCode.UNREADABLE_MARKUP: (Severity.ERROR, "Simplify the markup, or move it to JSON-LD."),
}


@dataclass(frozen=True, slots=True)
class AuditOptions:
    rules: str = "baseline"


class Auditor:
    """Audits any number of pages under one set of options."""

    def __init__(self, options: AuditOptions) -> None:
        self.options = options

    def audit(self, markup: Markup, url: str, document: Document | None = None) -> PageAudit:
        """A block beyond repair gives a finding and, having no type, no verdict."""
        nodes = markup.nodes
        findings = [problem_finding(problem) for problem in markup.problems]
        verdicts: list[Verdict] = []
        for verdict, found in filter(None, map(baseline.judge, nodes)):
            verdicts.append(verdict)
            findings += found
        return PageAudit(
            types=tuple(dict.fromkeys(name for node in nodes for name in types_of(node))),
            verdicts=tuple(dict.fromkeys(verdicts)),
            findings=tuple(dict.fromkeys(findings)),
        )


def problem_finding(problem: Problem) -> Finding:
    """The position goes in the path, so that like messages group across pages."""
    severity, fix = _ADVICE[problem.code]
    message = problem.message[0].upper() + problem.message[1:]
    if problem.repaired:
        message += f" (repaired for this audit: {'; '.join(problem.repairs)})"
    path = str(problem.syntax)
    if problem.code is not ProblemCode.UNREADABLE_MARKUP:
        path = f"block {problem.block}, line {problem.line}, column {problem.column}"
    return Finding(
        code=problem.code.value,
        severity=severity,
        feature=None,
        type=None,
        path=path,
        message=message,
        value=problem.snippet or None,
        fix=fix,
    )
