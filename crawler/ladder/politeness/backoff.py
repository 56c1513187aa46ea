"""How long to wait before asking again."""

import random
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from crawler import limits


def backoff(base: float, retries_so_far: int) -> float:
    """Doubles with each retry. The jitter keeps requests that failed together from returning so."""
    seconds = base * 2.0**retries_so_far * random.uniform(1, 1.5)
    return min(seconds, limits.RETRY_AFTER_SECONDS)


def retry_after(
    header: bytes | None, now: datetime | None = None, most: float = limits.RETRY_AFTER_SECONDS
) -> float:
    """The seconds that Retry-After asks for (RFC 9110 §10.2.3), capped; 0 if it is unreadable."""
    if not header:
        return 0.0
    try:
        seconds = float(header)
    except ValueError:
        try:
            then = parsedate_to_datetime(header.decode("latin-1"))
        except (ValueError, OverflowError):
            return 0.0
        then = then if then.tzinfo else then.replace(tzinfo=UTC)
        seconds = (then - (now or datetime.now(UTC))).total_seconds()
    return min(seconds, most) if seconds > 0 else 0.0
