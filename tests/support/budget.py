"""A sweep's clock that a test moves on, so that a slow machine does not move the cut."""

from pathlib import Path

BUDGET_MINUTES = 10
SPENT = "budget-spent"  # a file in the workspace


def let_the_clock_jump():
    from crawler.spiders.mirroring import SnapshotSpider

    elapsed = SnapshotSpider.elapsed
    SnapshotSpider.elapsed = lambda spider: (
        elapsed(spider) + 60 * BUDGET_MINUTES * Path(SPENT).exists()
    )
