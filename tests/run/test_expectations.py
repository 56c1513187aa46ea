from sqlalchemy import text

from tests.support.nights import FIRST_NIGHT, lacking, nights_in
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


def test_an_ignore_entry_expires_by_the_date_of_the_run_in_every_output(tmp_path, monkeypatch):
    """Both nights are long past, so the clock would let neither be muted."""
    audit = {"ignore": [{"code": "missing_recommended", "until": f"{FIRST_NIGHT:%Y-%m-%d}"}]}
    with nights_in(tmp_path, monkeypatch) as nights:
        for shown in (False, True):
            nights.publish({"/a": lacking("sku", "brand")}, audit)
            [seen] = nights.pages()
            in_sql = nights.store.database.rows(text("SELECT code FROM mart_findings"))
            assert any(f.code == "missing_recommended" for f in seen.audit.findings) is shown
            assert (("missing_recommended",) in in_sql) is shown
            assert any("Add recommended" in (row[2] or "") for row in nights.rows()) is shown
