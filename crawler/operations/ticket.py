"""`tiercrawl ticket`: one issue or incident of the latest audit, as Markdown."""

from crawler.config.project import Project
from crawler.errors import BadInput
from crawler.monitor.model import fault_of
from crawler.operations.latest_audit import LatestAudit
from crawler.reports.ticket import ticket
from crawler.run.auditing.recheck import open_topics


def ticket_for(project: Project, given: str) -> str:
    with open_topics(project) as (state, topics):
        topic, latest = topics.find(given), LatestAudit(project, state, topics.result)
        if not topic.is_open:
            raise BadInput(f"The {topic.kind} {topic.id} was fixed, so it needs no ticket.")
        evidence = topic.example and latest.evidence(*topic.example)
        issues = [issue for issue in topics.issues if issue.id == topic.id] or [
            issue for issue in topics.issues if fault_of(issue.finding) in topic.faults
        ]
        found = latest.corrections(issues).values()
        correction = next((each for each in found if each.url in topic.urls), None)
        return ticket(topic, project.slug, evidence, correction, latest.result.traffic)
