from dataclasses import replace

from sqlalchemy import text

from crawler.store.health import read_health
from crawler.store.runs import REFUSED_INPUTS, RunState, RunStatus


def save(store, run_id, started, finished, *, project="shop", source="site", **fields):
    fields.setdefault("status", RunStatus.DONE if fields.get("published") else RunStatus.FAILED)
    state = RunState(run_id, project, source, "site", "", "", "", {}, started, started, {})
    vars(state).update(fields, finished_at=finished)
    store.runs.save(state)


def test_the_view_gives_the_last_finished_run_of_each_projects_sources(store):
    save(store, "published", "1", "2", published=True)
    save(store, "halted", "3", "4", exit_code=3)
    save(store, "unfinished", "5", None, status=RunStatus.RUNNING)
    save(store, "findings", "1", "2", source="scrapling", published=True, exit_code=4)
    save(store, "waiting", "1", None, source="audit", status=RunStatus.AWAITING_APPROVAL)
    save(store, "elsewhere", "3", "4", project="blog", published=True)

    assert sorted(store.database.rows(text("SELECT * FROM mart_ingest_health"))) == [
        ("scrapling", "2", "ok", "shop"),
        ("site", "4", "fail", "shop"),
        ("site", "4", "ok", "blog"),
    ]
    assert read_health(store.database, "shop")["site"].run_id == "halted"


def test_two_runs_that_finish_together_give_one_row(store):
    save(store, "later", "2", "3", published=True)
    save(store, "earlier", "1", "3")
    assert read_health(store.database, "shop") == {"site": ("site", "3", "ok", "later")}


def test_a_refusal_shows_as_a_failure_but_does_not_hide_the_run_that_may_be_resumed(store):
    paused = RunState("paused", "shop", "site", "site", "", "", "inputs", {}, "1", "1", {})
    refusal = replace(paused, run_id="refusal", fingerprint=REFUSED_INPUTS, started_at="2")
    store.runs.save(paused)
    store.runs.save(replace(refusal, status=RunStatus.FAILED, finished_at="2"))
    assert read_health(store.database, "shop")["site"].last_status == "fail"
    assert store.runs.latest("site").run_id == "paused"
