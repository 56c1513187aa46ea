from concurrent.futures import ThreadPoolExecutor, wait

from crawler.run.liveness import killed_runs
from crawler.run.opening import source_lock
from crawler.store.runs import RunState
from crawler.store.state import Store


def test_a_run_that_starts_while_its_lock_is_being_tested_still_wins_it(
    store, connect, monkeypatch
):
    state = RunState("old", "shop", "site", "site", "", "", "", {}, "1", "1", {})
    store.runs.save(state)
    starts = []

    def start():
        with connect() as database, source_lock(Store(database, "shop"), "site"):
            return "won"

    with ThreadPoolExecutor() as pool:

        def start_meanwhile(_run_id):  # called while the test of the lock holds it
            starts.append(pool.submit(start))
            wait(starts, timeout=0.05)
            return state

        monkeypatch.setattr(store.runs, "get", start_meanwhile)
        assert killed_runs(store, [state]) == {"old"}

    assert [each.result() for each in starts] == ["won"]
