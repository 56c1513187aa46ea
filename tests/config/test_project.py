import json

import pytest

from crawler.config.arguments import Scope
from crawler.config.project import load_project
from crawler.errors import BadInput
from crawler.ladder.tiers import Tier

MINIMAL = {"project_id": "shop", "domain": "shop.example", "contact_email": "ops@shop.example"}
SCOPE = Scope(("contact_email", "max_urls", "politeness", "ladder"), ("with_content",))


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("TIERCRAWL_WORKSPACE", str(tmp_path))
    monkeypatch.delenv("TIERCRAWL_CONTACT_EMAIL", raising=False)
    file = tmp_path / "projects" / "shop" / "project.config.json"
    file.parent.mkdir(parents=True)

    def load(config=MINIMAL, **arguments):
        file.write_bytes(config if isinstance(config, bytes) else json.dumps(config).encode())
        return load_project("shop", arguments, SCOPE)

    return load


def test_three_keys_are_enough(load):
    config = load().config
    assert (config.domain, config.max_urls) == ("https://shop.example", 50)
    assert config.ladder.max_tier is Tier.STEALTHY_FETCH


def test_arguments_beat_the_environment_which_beats_the_file(load, monkeypatch):
    monkeypatch.setenv("TIERCRAWL_CONTACT_EMAIL", "env@shop.example")
    assert load().config.contact_email == "env@shop.example"
    assert load(contact_email="arg@shop.example").config.contact_email == "arg@shop.example"


def test_the_proxy_follows_the_same_order_and_its_password_is_never_shown(load, monkeypatch):
    config = MINIMAL | {"ladder": {"proxy": "http://file.example"}}
    monkeypatch.setenv("TIERCRAWL_PROXY", "http://me:secret@env.example")
    assert load(config).config.ladder.proxy == "http://me:secret@env.example"
    assert "secret" not in repr(load(config))
    assert load(config, proxy="http://a.example").config.ladder.proxy == "http://a.example"


def test_arguments_are_typed_and_a_launchers_own_are_ignored(load):
    project = load(delay="0.5", autothrottle="No", max_tier="GET", with_content="1", _job="7")
    assert (project.config.politeness.delay, project.config.politeness.autothrottle) == (0.5, False)
    assert project.config.ladder.max_tier is Tier.GET
    assert project.options.with_content
    assert "_job" not in project.arguments


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (
            {"politeness": {"dealy": 1}},
            "politeness.dealy is not a known key; the nearest is 'delay'",
        ),
        ({"ladder": {"order": ["fetch", "get"]}}, "order of the tiers is fixed"),
        ({"ladder": {"require": [{"css": "a["}]}}, "ladder.require[0].css is not a CSS selector"),
        ({"max_urls": "50"}, 'max_urls must be a whole number, not "50"'),
        ({"domain": "https://me:s3cret@shop.example"}, "Secrets come only from the environment"),
    ],
)
def test_a_wrong_key_is_named_with_its_path(load, config, said):
    with pytest.raises(BadInput) as refusal:
        load(MINIMAL | config)
    assert said in str(refusal.value)
    assert "s3cret" not in str(refusal.value)


def test_a_missing_contact_address_says_where_it_goes(load):
    with pytest.raises(BadInput, match=r"contact_email is missing.*TIERCRAWL_CONTACT_EMAIL"):
        load({"project_id": "shop", "domain": "shop.example"})


def test_another_tools_key_is_only_a_warning(load, caplog):
    assert load(MINIMAL | {"max_tier": "get"}).config.ladder.max_tier is Tier.STEALTHY_FETCH
    assert "It belongs at ladder.max_tier" in caplog.text


def test_a_file_saved_on_windows_reads_and_a_trailing_comma_is_located(load):
    saved = json.dumps(MINIMAL, indent=1).replace("\n", "\r\n")
    assert load(saved.encode("utf-8-sig")).config == load().config
    with pytest.raises(BadInput, match="line 4"):
        load(saved.replace("\r\n}", ",\r\n}").encode())


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"profiles": ["ecommerce"]}, "Did you mean e-commerce?"),
        ({"audit": {"expect": [{"type": "Prodcut"}]}}, "Product"),
        ({"audit": {"ignore": [{"code": "missing_recomended"}]}}, "missing_recommended"),
    ],
)
def test_a_name_that_does_nothing_gets_a_suggestion(load, caplog, config, said):
    load(MINIMAL | config)
    assert said in caplog.text


def test_an_entry_that_would_mute_everything_is_refused(load):
    with pytest.raises(BadInput, match=r"audit.ignore\[0\] needs"):
        load(MINIMAL | {"audit": {"ignore": [{"reason": "Later"}]}})
