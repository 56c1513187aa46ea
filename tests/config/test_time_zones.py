import zoneinfo
from datetime import UTC, datetime

import pytest

from crawler.config.schedules import next_time


@pytest.fixture
def no_zone_files():
    """As on Windows."""
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache()
    yield
    zoneinfo.reset_tzpath()


@pytest.mark.usefixtures("no_zone_files")
@pytest.mark.parametrize(("zone", "hour"), [("UTC", 6), ("Europe/Paris", 4)])
def test_a_schedule_needs_no_zone_files(zone, hour):
    midnight = datetime(2026, 7, 1, tzinfo=UTC)
    assert next_time("0 6 * * *", zone, midnight) == midnight.replace(hour=hour)
