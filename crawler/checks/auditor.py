"""The audit of one page."""

import re
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass

from crawler.checks import baseline, google
from crawler.checks.contexts import NO_CONTEXT, find_strays
from crawler.checks.merchant import MerchantOptions, check_merchant
from crawler.checks.model import Commerce, Finding, PageAudit, Severity, Verdict
from crawler.markup.document import Document
from crawler.markup.graph import Graph, GraphTooComplex
from crawler.markup.model import Markup, Node, Problem, ProblemCode
from crawler.markup.terms import types_of

_ADVICE = {
    ProblemCode.INVALID_JSON: (
        Severity.ERROR,
        "Write the block with a JSON serialiser; search engines may ignore all of it.",
    ),
    ProblemCode.EMPTY_BLOCK: (Severity.INFO, "Fill the block or remove it."),
    ProblemCode.UNREADABLE_MARKUP: (Severity.ERROR, "Simplify the markup, or move it to JSON-LD."),
}
_TOO_COMPLEX = Problem(
    ProblemCode.UNREADABLE_MARKUP, 1, 1, 1, "too many nodes refer to the same long lists"
)
_HOME = re.compile(r"[^/]*//[^/?#]*/?(?:[?#].*)?")
_LINKS = re.compile(r"""id["']?\s*:|ProductGroup""")  # what may join a block to another
_BLOCKS_REMEMBERED = 256
_LONGEST_REMEMBERED = 20_000  # characters


@dataclass(frozen=True, slots=True)
class AuditOptions:
    rules: str = "google"
    merchant: MerchantOptions | None = None


class Auditor:
    """Audits any number of pages under one set of options."""

    def __init__(self, options: AuditOptions) -> None:
        self.options = options
        self._remembered: OrderedDict[tuple[str, bool], google.Judgement] = OrderedDict()

    def audit(self, markup: Markup, url: str, document: Document | None = None) -> PageAudit:
        try:
            return self._audit(markup, url, document)
        except GraphTooComplex:
            return self._audit(Markup(problems=(*markup.problems, _TOO_COMPLEX)), url, document)

    def _audit(self, markup: Markup, url: str, document: Document | None) -> PageAudit:
        findings = [problem_finding(problem) for problem in markup.problems]
        verdicts: list[Verdict] = []
        graph = Graph(markup.nodes, url) if self.options.merchant else None
        unread: list[Node] = []
        if self.options.rules == "baseline":
            parts = [_judge_by_baseline(markup)]
        else:
            parts = self._judge_by_google(markup, url, graph)
            verdicts += google.problem_verdicts(markup.problems)
            for node, finding in find_strays(markup):
                findings.append(finding)
                if finding.severity is Severity.ERROR:
                    unread.append(node)
        features: dict[str, bool] = {}
        for part in parts:
            verdicts += part.verdicts
            findings += part.findings
            for feature, eligible in part.features:
                # One sound item is enough for a page to get the result.
                features[feature] = eligible or features.get(feature, False)
        if unread:
            verdicts.append(NO_CONTEXT)
            left = _eligible_without(unread, markup, url)
            features = {name: eligible and name in left for name, eligible in features.items()}
        commerce = Commerce.NONE
        if graph is not None and self.options.merchant:
            merchant = check_merchant(graph, self.options.merchant, document)
            verdicts += merchant.verdicts
            findings += merchant.findings
            commerce = merchant.commerce
        return PageAudit(
            types=tuple(dict.fromkeys(name for part in parts for name in part.types)),
            verdicts=tuple(dict.fromkeys(verdicts)),
            findings=tuple(dict.fromkeys(findings)),
            features=tuple(features.items()),
            commerce=commerce,
            rules=self.options.rules,
        )

    def _judge_by_google(
        self, markup: Markup, url: str, whole: Graph | None
    ) -> list[google.Judgement]:
        """A block that can link to no other is judged alone, so a repeated one only once."""
        home = _HOME.fullmatch(url) is not None
        parts: list[google.Judgement] = []
        linked: list[Node] = []
        place = 0
        for block in markup.blocks:
            if (
                block.source
                and len(block.source) <= _LONGEST_REMEMBERED
                and not _LINKS.search(block.source)
            ):
                parts.append(self._judge_alone(block.source, block.nodes, home))
            else:
                place = place if linked else len(parts)
                linked += block.nodes
        if linked:
            graph = whole if whole is not None and not parts else Graph(linked, url)
            parts.insert(place, google.judge(graph, home))
        return parts

    def _judge_alone(self, source: str, nodes: Iterable[Node], home: bool) -> google.Judgement:
        key = source, home
        judgement = self._remembered.pop(key, None) or google.judge(Graph(nodes), home)
        self._remembered[key] = judgement
        if len(self._remembered) > _BLOCKS_REMEMBERED:
            self._remembered.popitem(last=False)
        return judgement


def _eligible_without(unread: list[Node], markup: Markup, url: str) -> set[str]:
    gone = set(map(id, unread))
    graph = Graph((node for node in markup.nodes if id(node) not in gone), url)
    features = google.judge(graph, _HOME.fullmatch(url) is not None).features
    return {name for name, eligible in features if eligible}


def _judge_by_baseline(markup: Markup) -> google.Judgement:
    """A block beyond repair gives a finding and, having no type, no verdict."""
    nodes = markup.nodes
    judged = list(filter(None, map(baseline.judge, nodes)))
    return google.Judgement(
        types=[name for node in nodes for name in types_of(node)],
        verdicts=[verdict for verdict, _ in judged],
        findings=[finding for _, found in judged for finding in found],
        features=[],
    )


def problem_finding(problem: Problem) -> Finding:
    """The position goes in the path, so that like messages group across pages."""
    severity, fix = _ADVICE[problem.code]
    message = problem.message[0].upper() + problem.message[1:]
    if problem.code is ProblemCode.INVALID_JSON:
        message = f"Invalid JSON-LD: {problem.message}"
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
