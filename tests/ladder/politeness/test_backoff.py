from datetime import UTC, datetime

import pytest

from crawler.ladder.politeness.backoff import backoff, retry_after


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("7", 7),
        ("3600", 30),
        ("Thu, 01 Jan 2026 00:00:12 GMT", 12),
        ("Thu Jan  1 00:00:12 2026", 12),
        ("Wed, 31 Dec 2025 00:00:00 GMT", 0),
        *((header, 0) for header in (None, "", "-1", "nan", "soon")),
    ],
)
def test_retry_after_is_honoured_up_to_thirty_seconds(header, seconds):
    assert retry_after(header and header.encode(), datetime(2026, 1, 1, tzinfo=UTC)) == seconds


def test_the_wait_doubles_varies_and_has_a_ceiling():
    waits = {backoff(1, 2) for _ in range(20)}
    assert len(waits) > 1
    assert all(4 <= wait <= 6 for wait in waits)
    assert backoff(1, 20) == 30
