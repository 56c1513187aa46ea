import pytest

from crawler.ladder.tiers import Reason
from crawler.reports.reasons import in_words


@pytest.mark.parametrize(
    ("note", "words"),
    [
        ("get=http_403; fetch=http_403", "the server refused it (HTTP 403)"),
        (
            "get=http_503; fetch=challenge; stealthy_fetch=challenge",
            "the server answered with an error (HTTP 503); "
            "in a browser, a bot challenge stood in the way",
        ),
        ("https://shop.example/?get=timeout", "https://shop.example/?get=timeout"),
    ],
)
def test_each_reason_is_said_once_and_other_notes_stay(note, words):
    assert in_words(note) == words


def test_every_reason_has_words_of_its_own():
    assert not [r for r in Reason if in_words(f"get={r}") == r.replace("_", " ")]
