import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from hypothesis import given
from hypothesis import strategies as st

from crawler.records import matches
from crawler.records.matches import Index, Match
from crawler.records.snapshots import Entry

BY_TIME = Match(source="pets", feed="calls", feed_time="at", hours_before=24, hours_after=2)
BY_PLACE = replace(BY_TIME, position=("lat", "lon"), feed_position=("lat", "lon"))


def entry(name, hour=0, **fields):
    at = (datetime(2026, 3, 1, tzinfo=UTC) + timedelta(hours=hour)).isoformat()
    return Entry(str(name), {"at": at} | fields, at, at)


def found(match, rows, record):
    return [candidate.id for candidate in Index(match, rows).candidates(record)]


def test_the_window_includes_its_ends_and_the_nearest_in_time_come_first():
    rows = [entry(hour, hour) for hour in (-24.1, -24, -1, 2, 2.1)]
    assert found(replace(BY_TIME, nearest=9), rows, entry("r")) == ["-1", "2", "-24"]
    assert found(replace(BY_TIME, nearest=2), rows, entry("r")) == ["-1", "2"]


def test_filters_ignore_case_and_a_blank_equals_nothing():
    match = replace(BY_TIME, where={"kind": ("stray",)}, same={"species": "animal"})
    rows = [
        entry("a", kind="STRAY", animal="Dog"),
        entry("b", kind="noise", animal="dog"),
        entry("c", kind="stray", animal="cat"),
        entry("d", kind="stray"),
    ]
    assert found(match, rows, entry("r", species="dog")) == ["a"]
    assert found(match, rows, entry("r")) == []


def test_what_has_no_time_or_place_is_counted_and_never_matched():
    rows = [entry(1, lat=0, lon=0), entry(2, lat="nan", lon=1), entry(3, lat=1, lon=1, at="soon")]
    index = Index(BY_PLACE, rows)
    assert (index.unreadable_rows, index.candidates(entry("r"))) == (3, None)


@given(st.lists(st.tuples(st.floats(59.9, 60.1), st.floats(179.9, 180.1)), max_size=30))
def test_distances_agree_with_the_haversine_formula_across_the_date_line(places):
    def km(lat, lon):
        north, east, here = map(math.radians, (lat, lon - 180, 60))
        share = math.cos(north) * math.cos(here) * math.sin(east / 2) ** 2
        return 2 * 6371.0088 * math.asin(math.sqrt(math.sin((north - here) / 2) ** 2 + share))

    rows = [entry(n, lat=str(a), lon=b - 360 * (b > 180)) for n, (a, b) in enumerate(places)]
    got = Index(BY_PLACE, rows).candidates(entry("r", lat=60, lon=180))
    expected = sorted(round(km(*place), 3) for place in places if km(*place) <= 5)
    assert [candidate.distance_km for candidate in got] == expected[:3]


def test_a_record_is_not_compared_with_every_row(monkeypatch):
    compared = []
    monkeypatch.setattr(matches, "_km", lambda *pair: compared.append(pair) or 0)
    rows = [entry(n, lat=1 + n / 10, lon=5) for n in range(800)]
    for match in (BY_TIME, BY_PLACE):
        assert found(match, rows, rows[400])
    assert len(compared) < 12
