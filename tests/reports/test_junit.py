from xml.etree.ElementTree import parse

from crawler.reports.junit import Case, write_junit


def test_a_sites_text_stays_text_and_the_counts_add_up(tmp_path):
    odd = '</failure> & \x00\x1b "\ud83d'
    cases = [Case("/p/*", "a", (odd, "second")), Case("/p/*", "b"), Case("/", "c", skipped="403")]
    write_junit(tmp_path / "junit.xml", "shop", cases)

    suite = parse(tmp_path / "junit.xml").find("testsuite")

    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert all(float(each.get("time")) == 0 for each in [suite, *suite])
    first, second = suite.find("*/failure").text.splitlines()
    assert (first[:12], second) == ("</failure> &", "second")
