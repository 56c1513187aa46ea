"""What a recipient has not yet been told: the incidents and failures that began or ended."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

import msgspec

from crawler.monitor.confirmation import cause_name
from crawler.monitor.incidents import Incident
from crawler.store.runs import RunState

SPREAD = 9  # an incident is told again if it doubles, and gains at least this many pages


class IncidentNews(NamedTuple):
    began: list[Incident]
    spread: list[Incident]
    ended: list[Incident]  # with those that both began and ended since the last message
    # For the next call: each open incident's pages when it was told, and 1 for each `_reached`.
    told: dict[str, int]

    @property
    def is_due(self) -> bool:
        return bool(self.began or self.spread or self.ended)


def incident_news(
    incidents: Sequence[Incident], told: Mapping[str, int], through: int
) -> IncidentNews:
    """Return what began, spread or ended since the last message, made at audit `through`.

    An intermittent fault reaches other pages and smaller templates by chance, which is no news.
    """
    news = IncidentNews([], [], [], {})
    intermittent = [each for each in incidents if each.intermittent and each.id in told]
    for incident in incidents:
        pages, known = len(incident.urls), told.get(incident.id)
        if not incident.is_open:
            if known or incident.last_opened_in > through:
                news.ended.append(incident)
            continue
        if not known:
            if not any(_is_more_of(incident, other) for other in intermittent):
                news.began.append(incident)
        elif _has_spread(incident, told) and not incident.intermittent:
            news.spread.append(incident)
        else:
            pages = known
        news.told[incident.id] = pages
        news.told.update(dict.fromkeys(_reached(incident), 1))
    # A template that has recovered is no news if its turn comes again within the incident.
    news.told.update({key: 1 for key in told if " " in key and key.split()[0] in news.told})
    return news


def _reached(incident: Incident) -> set[str]:
    return {f"{incident.id} {name}" for name in (*incident.templates, *incident.costs)}


def _has_spread(incident: Incident, told: Mapping[str, int]) -> bool:
    known, reached = told[incident.id], _reached(incident)
    reaches_another = 0 < len(reached & told.keys()) < len(reached)
    return reaches_another or len(incident.urls) >= known + max(known, SPREAD)


def _is_more_of(incident: Incident, other: Incident) -> bool:
    same = cause_name(incident.cause) == cause_name(other.cause)
    same |= incident.intermittent and incident.cause.rule == other.cause.rule
    return same and len(incident.urls) <= len(other.urls)


class ToldOfSource(msgspec.Struct):
    through: int = 0  # the number of the last failed run that is over and was told
    # By kind of trouble: when the source had last published. Each is told once between good runs.
    troubles: dict[str, str] = {}


class SourceNews(NamedTuple):
    kind: str  # `failed`, `refused`, `killed`, `incomplete`, `stale` or `recovered`
    run: RunState | None  # the run that failed, unless a `recovered` one has been told already


def source_news(
    runs: Sequence[RunState], killed: RunState | None, stale: bool, told: ToldOfSource
) -> list[SourceNews]:
    """Return one source's untold news. `runs` are its ended ones, the last to end first."""
    troubles = [SourceNews("stale", None)] if stale else []
    unpublished = takewhile(lambda run: not run.published, runs)
    if failed := next((run for run in unpublished if run.last_failure), None):
        troubles.append(SourceNews(_kind_of(failed), failed))
    if killed:
        troubles.append(SourceNews("killed", killed))
    if runs and runs[0].published and runs[0].notes.unexplained:
        troubles.append(SourceNews("incomplete", runs[0]))
    news = [each for each in troubles if told.troubles.get(each.kind) != _since(each.kind, runs)]
    missed = _untold_failure(runs, told)
    if missed or (not troubles and _lasting(told, runs) != told.troubles):
        news.insert(0, SourceNews("recovered", missed))
    return news


def after_telling(news: SourceNews, runs: Sequence[RunState], told: ToldOfSource) -> ToldOfSource:
    through = told.through
    if news.kind == "recovered":
        troubles = _lasting(told, runs)
    else:
        troubles = told.troubles | {news.kind: _since(news.kind, runs)}
    if news.kind == "recovered" or not _untold_failure(runs, told):
        through = max([through, *(run.number for run in _recovered(runs) if run.last_failure)])
    return ToldOfSource(through, troubles)


def _since(kind: str, runs: Sequence[RunState]) -> str:
    """Return when the source was last free of this kind of trouble."""
    return last_published(r for r in runs if not (kind == "incomplete" and r.notes.unexplained))


def _lasting(told: ToldOfSource, runs: Sequence[RunState]) -> dict[str, str]:
    """Return the troubles that were told, and that no later run has ended."""
    return {kind: at for kind, at in told.troubles.items() if at == _since(kind, runs)}


def _untold_failure(runs: Sequence[RunState], told: ToldOfSource) -> RunState | None:
    """Return the last failed run that the source has recovered from, if no message told of it."""
    recovered = _recovered(runs)
    for index, run in enumerate(recovered):
        if run.last_failure and run.number > told.through:
            since = last_published(recovered[index + 1 :])
            if told.troubles.get(_kind_of(run)) != since:
                return run
    return None


def _recovered(runs: Sequence[RunState]) -> list[RunState]:
    """Return the last run that published, and those before it."""
    return list(dropwhile(lambda run: not run.published, runs))


def _kind_of(failed: RunState) -> str:
    return "refused" if failed.notes.refused else "failed"


def last_published(runs: Iterable[RunState]) -> str:
    return next((run.finished_at or "" for run in runs if run.published), "never")
