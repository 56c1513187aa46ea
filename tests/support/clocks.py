"""A wrong clock, for a command's process."""

from datetime import datetime, timedelta
from functools import partial

from crawler import clock


def off_by(days):
    """For `prepare`."""
    return partial(_shift, timedelta(days=days))


def _shift(error):
    class Shifted(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + error

    clock.datetime = Shifted
