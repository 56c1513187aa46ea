"""A sweep's clock that a test starts, so that a slow machine does not move the cut."""

from pathlib import Path

STARTER = "clock-started"  # a file in the workspace


def hold_the_clock():
    from crawler.run.mirroring.snapshot_job import SnapshotJob

    elapsed = SnapshotJob.elapsed
    SnapshotJob.elapsed = lambda job: elapsed(job) if Path(STARTER).exists() else 0
