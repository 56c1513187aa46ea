"""`tiercrawl ticket`: one issue or incident of the latest audit, as Markdown."""

from crawler.checks.auditor import Auditor
from crawler.config.project import Project
from crawler.errors import BadInput
from crawler.monitor.model import fault_of
from crawler.reports.corrections import corrections_of
from crawler.reports.ticket import ticket
from crawler.run.auditing.recheck import open_topics
from crawler.run.auditing.run_audit import corrector, options_on, witness


def ticket_for(project: Project, given: str) -> str:
    with open_topics(project) as (state, topics):
        topic, result = topics.find(given), topics.result
        if not topic.is_open:
            raise BadInput(f"The {topic.kind} {topic.id} was fixed, so it needs no ticket.")
        auditor = Auditor(options_on(result.audit.day, project.config))
        evidence = topic.example and witness(project, state, auditor)(*topic.example)
        issues = [issue for issue in topics.issues if issue.id == topic.id] or [
            issue for issue in topics.issues if fault_of(issue.finding) in topic.faults
        ]
        found = corrections_of(issues, corrector(project, state, auditor)).values()
        correction = next((each for each in found if each.url in topic.urls), None)
        return ticket(topic, project.slug, evidence, correction, result.traffic)
