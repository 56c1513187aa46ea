import logging
from types import SimpleNamespace

import pytest

from crawler.extensions import progress
from crawler.store.frontier_queries import Tally


@pytest.mark.parametrize(("total", "lines"), [(0, 0), (2, 1)])
def test_progress_is_logged_only_when_there_are_urls_to_fetch(total, lines, monkeypatch, caplog):
    monkeypatch.setattr(progress, "LOG_EVERY_SECONDS", 0)
    frontier = SimpleNamespace(tally=lambda: Tally(waiting=total))
    run = SimpleNamespace(frontier=frontier, pages_to_come=0)
    with caplog.at_level(logging.INFO, progress.logger.name):
        progress.Progress(run).recount()
    assert len(caplog.messages) == lines
