"""The digests were computed by version 0.1.0. If one fails, a new key lacks the mark ADDED."""

import json
from dataclasses import dataclass, field, make_dataclass, replace
from pathlib import Path
from typing import Annotated

import pytest

from crawler.config.arguments import Scope
from crawler.config.fetching import Ladder
from crawler.config.fingerprint import fingerprint, stable
from crawler.config.parsers import load_reader
from crawler.config.project import load_project
from crawler.records.keys import ADDED

EVERY_KEY = json.loads(Path(__file__).with_name("every_key.json").read_bytes())
LEAST = {key: EVERY_KEY[key] for key in ("project_id", "domain", "contact_email")}
INPUTS = {"b": 1, "a": [2]}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(tmp_path))
    for name in ("TIERCRAWL_CONTACT_EMAIL", "TIERCRAWL_PROXY"):
        monkeypatch.delenv(name, raising=False)
    folder = tmp_path / "projects" / "shop"
    (folder / "parsers").mkdir(parents=True)
    (folder / "parsers" / "thing.py").write_bytes(b"def parse(page):\n    return {}\n")

    def load(config, **arguments):
        (folder / "project.config.json").write_text(json.dumps(config))
        return load_project("shop", arguments, Scope(("ladder",), ("with_content",)))

    return load


@pytest.mark.parametrize(
    ("config", "arguments", "released"),
    [
        (LEAST, {}, "c8612a9609645e5092c29a6ba80d1f554bf7142b37cba2de67a9128a7977cd9f"),
        (EVERY_KEY, {}, "9f58d93dc7c77e8dba3ea955a5df9356d99cea0b5761c108fc4b7e08b365fbbf"),
        (
            EVERY_KEY,
            {"timeout": "5", "with_content": "yes"},
            "c660a6b61c09794cef09af9bc3f29fe9e0831da9cad6b556cd94841dd4d90933",
        ),
    ],
)
def test_a_run_paused_by_the_first_release_can_resume(load, config, arguments, released):
    assert fingerprint("site", load(config, **arguments), INPUTS) == released


def test_records_read_by_the_first_release_still_stand(load):
    released = "f7d31af410b20cbebc769487df22e1a191320c85c86a9a22cbb5cf92e7402c9c"
    assert load_reader(load(EVERY_KEY))[1] == released


def test_an_added_key_counts_only_once_it_is_used(load):
    project = load(LEAST)
    later = make_dataclass(
        "Ladder", [("wait", Annotated[int, ADDED], field(default=5))], bases=(Ladder,), frozen=True
    )

    def marked(ladder):
        config = replace(project.config, ladder=ladder)
        return fingerprint("site", replace(project, config=config), INPUTS)

    assert marked(Ladder()) == marked(later()) != marked(later(wait=0))


def test_keys_within_an_added_block_need_no_mark():
    @dataclass
    class Rule:
        code: str
        reason: str = ""

    @dataclass
    class Block:
        ignore: Annotated[tuple[Rule, ...], ADDED] = ()

    assert repr(stable(Block())) == "Block()"
    assert repr(stable(Block((Rule("x"),)))) == "Block(ignore=(Rule(code='x'),))"


def test_a_number_of_any_size_has_a_fingerprint(load):
    one, other = (load(LEAST | {"max_urls": 10**power}) for power in (20, 21))
    assert fingerprint("site", one, None) != fingerprint("site", other, None)
