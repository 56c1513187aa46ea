from tests.support.pages import page, product


def test_a_house_rule_fails_the_gate_until_it_is_muted_and_again_after_that_date(serve, workspace):
    site = serve({"*": page(product())})
    expect = [{"type": "Product", "require": ["award"]}]
    project = workspace.project(site, urls=["/p/"])
    for until, muted in (("2999-01-01", True), ("2001-01-01", False)):
        ignore = [{"code": "house_rule", "match": "/p/$", "until": until}]
        audit = {"expect": expect, "ignore": ignore, "fail_on": "error"}
        project.configure(audit=audit)
        project.crawl("scrapling").expect(0 if muted else 4)
        assert any("award" in row[4] for row in project.sheet()) is not muted
