"""Verdicts as the sheet shows them, and as tests write them."""

from crawler.checks.model import PageAudit, Status
from crawler.checks.rule import OnSheet
from crawler.reports.sheet.verdicts import Task, Verdict, verdicts_of


def rows(audit=None, **facts):
    found = verdicts_of(audit or PageAudit(**facts))
    return tuple((v.schema_type, v.status, v.remaining_work) for v in found)


def todo(*required, fix=()):
    tasks = [Task(f"required:{name}", OnSheet.REQUIRED, name) for name in required]
    tasks += [Task(f"fix:{text}", OnSheet.FIX, text) for text in fix]
    return Verdict("Product", Status.TODO, tuple(tasks))


def exists(name):
    task = Task(f"recommended:{name}", OnSheet.RECOMMENDED, name)
    return Verdict("Product", Status.EXISTS, (task,))
