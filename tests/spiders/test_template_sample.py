import shutil
from collections import Counter

import pytest

from crawler.spiders.site.template_sample import Build, SampleCandidate, changed_templates, choose
from tests.support.pages import page, product
from tests.support.sites import Catalogue
from tests.support.wordpress import deploy, load, needs_wordpress


def candidates(template, shapes):
    return [SampleCandidate(0, f"{n:05}", n, Build(template, s, "")) for n, s in enumerate(shapes)]


def test_the_sample_is_five_of_each_template_or_a_seventh_of_a_large_one():
    pages = candidates("a", "x" * 3) + candidates("b", "x" * 40) + candidates("c", "x" * 1000)
    assert Counter(c.build.template for c in choose(pages, 5, 7)) == {"a": 3, "b": 6, "c": 143}


def test_every_page_has_its_turn_within_a_week():
    pages = {page.task_id: page for page in candidates("a", "x" * 2000)}
    for night in range(1, 22):
        pages |= {p.task_id: p._replace(fetched_in=night) for p in choose(pages.values(), 5, 7)}
        assert night - min(page.fetched_in for page in pages.values()) < 7


def test_the_sample_reaches_rare_shapes_but_stays_bounded():
    chosen = choose(candidates("a", "x" * 20 + "abcdefghij"), 5, 7)
    assert "".join(c.build.shape for c in chosen) == "xxxxxabcde"


def test_one_change_or_a_mostly_failed_sample_marks_a_template():
    verdicts = {"a": [False, False, True], "b": [False, False, None], "c": [False, None, None]}
    assert changed_templates((t, v) for t in verdicts for v in verdicts[t]) == {"a", "c"}


@pytest.mark.long
def test_other_pages_are_sampled_each_run_and_only_a_new_shape_refetches_the_template(
    serve, workspace
):
    shop = Catalogue(serve, 13)
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    shop.fetched()
    project.crawl("site").expect(0)
    first = set(shop.fetched())
    for n in range(1, 13):
        shop.site.routes[f"/p/{n}"] = page(product(f"/p/{n}", price="9.00"))
    project.crawl("site").expect(0)
    second = set(shop.fetched())
    assert (len(first), len(second), first & second) == (6, 6, {"/"})

    for n in range(1, 13):
        shop.site.routes[f"/p/{n}"] = page(product(f"/p/{n}", without=["offers"]))
    project.crawl("site").expect(0)
    assert len(set(shop.fetched())) == 13
    assert "template-changed" in project.report("site-ops.md")


@pytest.mark.parametrize("offers", [None, product()["offers"] | {"price": "1,299 EUR"}])
def test_the_first_crawl_after_the_state_was_rebuilt_notices_a_new_shape_or_a_wrong_value(
    serve, workspace, offers
):
    shop = Catalogue(serve, 13)
    project = workspace.project(shop.site)
    project.crawl("site").expect(0)
    shutil.rmtree(project.root / "_state")
    project.command("audit").expect(0)
    shop.fetched()
    for n in range(1, 13):
        bare = product(f"/p/{n}", without=["offers"])
        shop.site.routes[f"/p/{n}"] = page(bare | {"offers": offers} if offers else bare)
    project.crawl("site").expect(0, "Regressions")
    project.command("status", "--check").expect(4)
    assert len(set(shop.fetched())) == 13


@needs_wordpress
@pytest.mark.long
def test_every_page_that_a_deploy_changed_is_fetched_though_no_lastmod_did(serve, workspace):
    site = serve({})
    project = workspace.project(site)
    served = {}
    for state in ("before", "after", "before", "noindex", "before"):
        deploy(site, state)
        site.visits = []
        project.crawl("site").expect(0)
        routes = load(state)["routes"]
        now = {path: route["body"] for path, route in routes.items() if route["status"] == 200}
        changed = {path for path in served if now[path] != served[path]}
        assert changed <= {visit.target for visit in site.visits}, state
        served = now
