from dataclasses import replace

from sqlalchemy import text

from crawler.store.runs import REFUSED_INPUTS, Runs, RunState, RunStatus


def save(store, run_id, started, finished, *, project="shop", source="site", **fields):
    fields.setdefault("status", RunStatus.DONE if fields.get("published") else RunStatus.FAILED)
    state = RunState(run_id, project, source, "site", "", "", "", {}, started, started, {})
    vars(state).update(fields, finished_at=finished)
    Runs(store.database, project).save(state)


def health(store):
    return sorted(store.database.rows(text("SELECT * FROM mart_ingest_health")))


def test_the_view_gives_the_last_finished_run_of_each_projects_sources(store):
    save(store, "published", "1", "2", published=True)
    save(store, "halted", "3", "4", exit_code=3)
    save(store, "unfinished", "5", None, status=RunStatus.RUNNING)
    save(store, "findings", "1", "2", source="scrapling", published=True, exit_code=4)
    save(store, "waiting", "1", None, source="audit", status=RunStatus.AWAITING_APPROVAL)
    save(store, "elsewhere", "3", "4", project="blog", published=True)

    assert health(store) == [
        ("scrapling", "2", "ok", "shop"),
        ("site", "4", "fail", "shop"),
        ("site", "4", "ok", "blog"),
    ]
    assert store.runs.last_ended()["site"].run_id == "halted"


def test_two_runs_that_finish_together_give_one_row(store):
    save(store, "earlier", "1", "3")
    save(store, "later", "2", "3", published=True)
    assert health(store) == [("site", "3", "ok", "shop")]
    assert store.runs.last_ended()["site"].run_id == "later"


def test_the_last_run_is_the_last_to_run_whatever_the_clock_said(store):
    save(store, "ahead", "8", "9", published=True)
    save(store, "published", "3", "4", published=True)
    save(store, "behind", "1", "2")
    assert health(store) == [("site", "2", "fail", "shop")]
    assert store.runs.last_ended()["site"].run_id == "behind"
    assert store.runs.last_ended(published=True)["site"].run_id == "published"


def test_a_refusal_shows_as_a_failure_but_does_not_hide_the_run_that_may_be_resumed(store):
    paused = RunState("paused", "shop", "site", "site", "", "", "inputs", {}, "1", "1", {})
    refusal = replace(paused, run_id="refusal", fingerprint=REFUSED_INPUTS, started_at="2")
    store.runs.save(paused)
    store.runs.save(replace(refusal, status=RunStatus.FAILED, finished_at="2"))
    assert health(store) == [("site", "2", "fail", "shop")]
    assert store.runs.latest("site").run_id == "paused"

    store.runs.save(replace(paused, status=RunStatus.DONE, published=True, finished_at="3"))
    assert health(store) == [("site", "3", "ok", "shop")]
