"""A sweep's clock that a test moves on, so that a slow machine does not move the cut."""

from pathlib import Path

BUDGET_MINUTES = 10
SPENT = "budget-spent"  # a file in the workspace


def let_the_clock_jump():
    from crawler.run.mirroring.snapshot_job import SnapshotJob

    elapsed = SnapshotJob.elapsed
    SnapshotJob.elapsed = lambda job: elapsed(job) + 60 * BUDGET_MINUTES * Path(SPENT).exists()
