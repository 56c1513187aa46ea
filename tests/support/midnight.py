"""File names and schedules follow the UTC date, so a test's runs must all fall on one day."""

import time

DAY = 24 * 3600


def keep_clear_of_midnight(seconds):
    """Wait for the next day if this one has less than `seconds` left."""
    left = DAY - time.time() % DAY
    if left < seconds:
        time.sleep(left)
