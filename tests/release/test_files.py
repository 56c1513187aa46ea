"""The release's configuration keys, spider arguments and output fields.

One project sets every key, and each of its spiders is run with every argument.
"""

import json
from contextlib import ExitStack, closing
from datetime import UTC, datetime

import openpyxl
import pytest
from jsonschema import Draft202012Validator

from crawler.demo.portal import Dataset
from crawler.demo.server import Reply, Site
from tests.release.frozen import FIXTURES
from tests.release.shop import ORIGIN, Shop, product
from tests.release.surface import defaults_in, fields_of, has_field, released, without
from tests.support.cli import Project, Workspace, read_lines
from tests.support.dataforseo import CREDENTIALS, DataForSeo
from tests.support.inputs import ROOT, read_json
from tests.support.midnight import keep_clear_of_midnight

RELEASED = released()
SECRETS = dict.fromkeys(("SHOP_USER", "SHOP_PASSWORD", "SHOP_KEY", "CALLS_TOKEN"), "secret")
FILES = {
    "changelog": "data/*/changelog.json",
    "dfs": "inbox/dfs/*.json",
    "envelope": "inbox/*/*-get-*.json",
    "event": "_state/events.jsonl",
    "failures": "outputs/failures/*.json",
    "finding": "outputs/reports/*-schema-findings.jsonl",
    "inspection": "inspection.json",
    "item": "items.jsonl",
    "manifest": "inbox/*/manifests/*.jsonl",
    "matches": "outputs/matches/*.json",
    "record": "outputs/records/*/*.json",
    "record.fixture": "parsers/fixtures/*/*.json",
    "run": "_state/workflows/*.json",
    "sf.envelope": "inbox/sf/*.json",
    "snapshot": "data/*/current.json",
    "staging": "_state/staging/*.json",
    "status": "status.json",
}
# Only an escalation fills this list, and that takes a browser. The released schema requires both.
UNWRITTEN = {"envelope": ["/responses/[]/attempts/[]/reason", "/responses/[]/attempts/[]/tier"]}


def names_in(schema):
    return sorted(field for field in fields_of(schema) if "=" not in field)


def every_argument(shop, spider, **given):
    """Each with the value that the configuration has for it. `None` leaves one out."""
    config = shop.json("project.config.json")
    values = {"with_content": True, "sheet": "update", "full": True, "accept_shrink": True}
    values |= dict.fromkeys(("join", "dry_run", "sf_live", "fetch"), False)
    sweep = config["sweeps"]["pets"]
    own = {"sweep": sweep | sweep["guards"], "socrata": config["feeds"]["calls"]}
    for block in (config, *map(config.get, ("politeness", "ladder", "audit", "site"))):
        values |= block
    values |= own.get(spider, {}) | given
    words = []
    for name in RELEASED["arguments"][spider]:
        if (value := values[name]) is not None:
            words += ["-a", f"{name}={','.join(value) if isinstance(value, list) else value}"]
    return words


def set_up(workspace, stack):
    site = stack.enter_context(Shop())
    service = DataForSeo(lambda routes: stack.enter_context(Site(routes)))
    call = {"event_number": "C1", "category": "animal", "species": "dog", "lat": "1", "lon": "2"}
    call["received_at"] = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000"
    site.routes["/resource/anml-c4ll.json"] = Dataset([call])
    site.routes["/bytes"] = Reply(product("Crème").encode() + b"\xff")
    config = read_json(FIXTURES / "every_key.json")
    config["ladder"]["proxy"], config["dataforseo"]["base_url"] = site.origin, service.site.origin
    shop = Project(workspace, "shop")
    found = {"tag": "A1", "species": "dog", "lat": "1", "lon": "2"}
    for name, text in {
        "project.config.json": json.dumps(config),
        "parsers/product.py": "def parse(page):\n    return {'nodes': len(page.structured_data)}",
        "parsers/fixtures/product/mug.html": product("Mug"),
        "parsers/fixtures/product/mug.json": json.dumps({"url": ORIGIN, "source": "site"}),
        "sources/site/overrides.json": '{"titles": {"Mug": "Beaker"}}',
        "sf-exports/2026-03-01/raw/structured_data_all.csv": f"Address,Type-1\n{ORIGIN}/a,Event",
        "found.json": json.dumps(found | {"found_on": f"{datetime.now(UTC):%d/%m/%Y}"}),
        "urls.txt": "/p/mug\n/gone\n/lost",
    }.items():
        (shop.root / name).parent.mkdir(parents=True, exist_ok=True)
        (shop.root / name).write_text(text, "utf-8")
    workspace.environment |= SECRETS | CREDENTIALS
    return shop, site


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    keep_clear_of_midnight(90)
    with ExitStack() as stack:
        workspace = stack.enter_context(closing(Workspace(tmp_path_factory.mktemp("every"))))
        shop, site = set_up(workspace, stack)

        def crawl(spider, *flags, **given):
            return shop.crawl(spider, *every_argument(shop, spider, **given), *flags)

        crawl("site").expect(0)
        crawl("scrapling", "-O", shop.root / "items.jsonl", urls_file=None).expect(0)
        shop.command("audit", *every_argument(shop, "audit", cross_validate_dfs=True)).expect(0)
        exported = every_argument(shop, "sf", sf="2026-03-01", approval="manual")
        shop.command("audit", "--sf", *exported).expect(0)
        crawl("scrapling", urls=None, urls_file=shop.root / "urls.txt").expect(3)
        crawl("sweep", source="pets", terms="a-z").expect(0)
        crawl("socrata", source="calls").expect(0)
        shop.command("ingest", "found", shop.root / "found.json").expect(0)
        shop.command("fixtures", "--update").expect(0)
        mug = shop.file("parsers/fixtures/product/mug.html")
        inspection = workspace.run("inspect", mug, "--json", "--currency", "EUR").expect(0)
        (shop.root / "inspection.json").write_text(inspection.out, "utf-8")
        workspace.project(site, slug="broken", max_urls=-1)
        status = workspace.run("status", "--json").expect(2)
        (shop.root / "status.json").write_text(status.out, "utf-8")
        assert {visit.headers["X-Key"] for visit in site.visits} == {"secret"}
        yield shop


@pytest.mark.parametrize("name", RELEASED["schemas"])
def test_a_schema_still_allows_every_released_field_and_choice(name):
    today = fields_of(read_json(ROOT / "schemas" / f"{name}.schema.json"))
    assert fields_of(RELEASED["schemas"][name]) - today == set()


def test_every_key_keeps_its_default():
    today = defaults_in((ROOT / "docs" / "configuration.md").read_text("utf-8"))
    # Prices are now checked on every page unless this is set. Each value means what it did.
    today["audit.price_parity_sample"] = False
    assert {key: today.get(key) for key in RELEASED["defaults"]} == RELEASED["defaults"]


def test_a_configuration_with_every_key_loads_without_a_warning(shop):
    config, schema = shop.json("project.config.json"), RELEASED["schemas"]["project.config"]
    unset = {key for key in names_in(schema) if not has_field(config, key)}
    # The sweep's fields share one definition with the concepts' fields, which use all of it.
    of_a_field = tuple(f"/{key}" for key in schema["$defs"]["field"]["properties"])
    assert {k for k in unset if not (k.startswith("/sweeps/") and k.endswith(of_a_field))} == set()

    assert shop.command("schedule", "--list").expect(0, "weekly").err == ""
    assert shop.command("graph").expect(0, "product").err == ""


@pytest.mark.parametrize("name", FILES)
def test_files_still_hold_every_released_field(shop, name):
    values = [
        value
        for file in shop.files(FILES[name])
        for value in (read_lines(file) if file.suffix == ".jsonl" else [read_json(file)])
    ]
    schema = RELEASED["schemas"][name]
    tolerant = Draft202012Validator(
        without(schema, "additionalProperties", "enum", "propertyNames")
    )
    for value in values:
        tolerant.validate(value)
    unwritten = [key for key in names_in(schema) if not any(has_field(v, key) for v in values)]
    assert set(unwritten) - set(UNWRITTEN.get(name, ())) == set()


def test_reports_and_metrics_keep_their_names(shop):
    for name in ("schema-audit.md", "schema-audit.html", "site-ops.md", "pets-ops.md"):
        assert shop.report(name)
    sheets = openpyxl.load_workbook(shop.file("outputs/reports/*-schema-findings.xlsx")).sheetnames
    assert {"findings", "sheet rows", "pages", "fixed"} <= set(sheets)
    heading = [cell.value for cell in openpyxl.load_workbook(shop.workbook)["schema"][3]]
    assert heading == ["schema_type", "status", "location", "scope", "remaining_work"]
    shop.command("status", "--prometheus").expect(0, *RELEASED["metrics"])
