import csv
import io
import json
from itertools import count

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.demo.server import Reply
from crawler.errors import BadInput
from crawler.formats.folder import Folder
from crawler.formats.sf_entries import EXCEL_CELL_LIMIT, Triple, markup_of, read_entry, rebuild
from crawler.formats.sf_exports import Export, find_export, read_rows
from tests.support.cli import read_lines
from tests.support.frog import Frog
from tests.support.outputs import validate, validate_outputs
from tests.support.pages import page, product
from tests.support.sf_faults import die_once_the_export_is_saved

HEADER = ["Address", "Errors", "Total Types", "Type-1", "Type-2", "Indexability"]
DETAILED = "contains_structured_data_detailed_report.csv"
AUTHOR = {"@type": "Person", "name": "Zoë"}
MARKUP = {
    "/p/1": [product()],
    "/p/2": [product(without=["image"]), {"@type": "WebSite", "name": "Oak"}],
    "/a": [{"@type": "Article", "headline": "Oil", "author": AUTHOR}],
}


def as_csv(rows, delimiter=",", encoding="utf-8-sig"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue().encode(encoding)


def drop(project, rows, day="2020-01-01", name="structured_data_all.csv"):
    path = project.root / "sf-exports" / day / "raw" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_csv(rows))


def types_table(site, *paths):
    return [HEADER, *([site.url(p), "0", "2", "Offer", "Product", "Indexable"] for p in paths)]


def markup_table(site, pages):
    cells = ([site.url(path), "\n".join(map(json.dumps, nodes))] for path, nodes in pages.items())
    return [["Address", "JSON-LD"], *cells]


def triples_table(site, pages):
    rows = []

    def describe(url, node, numbers):
        subject = f"subject{next(numbers)}"
        for name, value in node.items():
            held = describe(url, value, numbers) if isinstance(value, dict) else value
            rows.append(
                [url, subject, name if name == "@type" else f"http://schema.org/{name}", held]
            )
        return subject

    for path, nodes in pages.items():
        url, numbers = site.url(path), count(1)
        for node in nodes:
            rows.append([url, "subject0", "JSON-LD", describe(url, node, numbers)])
    return [["URL", "Subject", "Predicate", "Object"], *sorted(rows, key=lambda row: row[2])]


def unverified(project):
    return [row[2] for row in project.sheet() if row[4].startswith("Verify required")]


@pytest.fixture
def site(serve):
    return serve({path: page(*nodes) for path, nodes in MARKUP.items()} | {"/x": Reply("", 500)})


def test_type_names_give_rows_after_approval_and_again_from_the_inbox_alone(site, workspace):
    project = workspace.project(site, audit={"default_status": "ONGOING"})
    table = types_table(site, "/p/1")
    drop(project, types_table(site, "/older"), day="2019-01-01")
    drop(project, table)
    project.command("audit", "--sf", "-a", "approval=manual").expect(0, "would write 1 row")
    project.command("approve").expect(0)

    sheet = project.sheet()
    assert [row[:3] for row in sheet] == [("Product", "ONGOING", site.url("/p/1"))]
    saved = project.json("inbox/sf/*-schema-shop.json")
    assert saved["rows"] == [dict(zip(*table, strict=True))]
    assert {e["source"]["kind"] for e in project.events() if "source" in e} == {"sf_csv"}
    assert site.visits == []
    validate(saved, "sf.envelope")
    validate_outputs(project)

    project.command("audit", "-a", "sf_export_date=2019-01-01", "-a", "approval=manual").expect(0)
    project.command("reject").expect(0)
    project.workbook.unlink()
    project.file("_state/state.sqlite3").unlink()
    project.command("audit").expect(0)
    assert project.sheet() == sheet


def test_markup_and_scattered_triples_give_the_same_rows_as_a_crawl(site, workspace):
    crawled = workspace.project(site, urls=list(MARKUP))
    crawled.crawl("scrapling").expect(0)
    column, triples = (workspace.project(site, slug=slug) for slug in ("column", "triples"))
    drop(column, markup_table(site, MARKUP))
    drop(triples, triples_table(site, MARKUP), name=DETAILED)
    drop(triples, types_table(site, "/p/1"))
    for project in (column, triples):
        project.command("audit", "--sf").expect(0)
        assert project.sheet() == crawled.sheet() != []


def test_neither_new_type_names_nor_old_markup_overwrite_a_crawl(site, workspace):
    project = workspace.project(site, urls=["/p/1"])
    project.crawl("scrapling").expect(0)
    sheet = project.sheet()
    drop(project, markup_table(site, {"/p/1": [product(without=["name"])]}))
    drop(project, types_table(site, "/p/1"), day="2999-01-01")
    for flags in (["--sf", "2020-01-01"], ["--sf"], []):
        project.command("audit", *flags).expect(0)
        assert project.sheet() == sheet


def test_fetch_checks_the_pages_it_may_reach_and_keeps_the_rest_by_type(site, serve, workspace):
    project, private = workspace.project(site), serve({"/p": page(product())})
    drop(project, types_table(site, *MARKUP, "/x") + types_table(private, "/p")[1:])
    project.command("audit", "--sf", "--fetch", "-a", "max_urls=4").expect(2, "max_urls=5")
    project.command("audit", "--sf", "--fetch").expect(0)

    assert sorted(unverified(project)) == sorted([site.url("/x"), private.url("/p")])
    assert project.staging("sf")[-1]["error_message"] == "get=refused_address"
    assert private.visits == []
    assert len(project.json("inbox/sf/*-get-shop.json")["responses"]) == 3
    sheet = project.sheet()
    project.command("audit").expect(0)
    assert project.sheet() == sheet


def test_no_export_is_refused_before_a_run_opens(site, workspace):
    project = workspace.project(site)
    project.command("audit", "--sf").expect(2, "Structured Data tab")
    assert (project.runs(), project.workbook.exists()) == ([], False)


def test_zero_types_on_every_row_is_nothing_found_and_leaves_the_sheet_alone(site, workspace):
    project = workspace.project(site)
    drop(project, types_table(site, "/p/1"))
    project.command("audit", "--sf").expect(0)
    sheet, workbook = project.sheet(), project.workbook.read_bytes()
    drop(project, [["Address", "Total Types"], [site.url("/p/1"), "0"]], day="2020-02-02")
    flags = ("-a", "approval=manual", "-a", "sheet=replace")
    project.command("audit", "--sf", *flags).expect(0, "switched off", "left alone")
    assert project.workbook.read_bytes() == workbook
    assert [run["status"] for run in project.runs()] == ["done", "done"]
    project.command("audit").expect(0)
    assert project.sheet() == sheet != []


def test_an_empty_markup_cell_clears_the_page_unless_the_row_counts_types(site, workspace):
    project = workspace.project(site)
    drop(project, markup_table(site, {"/p/1": [product()], "/p/2": [product()]}))
    project.command("audit", "--sf").expect(0)
    rows = [[site.url("/p/1"), "", "0", ""], [site.url("/p/2"), "", "1", "Product"]]
    drop(project, [["Address", "JSON-LD", "Total Types", "Type-1"], *rows], day="2020-02-02")
    project.command("audit", "--sf").expect(0, "type names for 1 page")
    assert errors_by_path(project).keys() == {"p/1"}  # it lost its markup
    project.command("accept").expect(0)
    project.command("audit").expect(0)
    assert [row[2] for row in project.sheet()] == [site.url("/p/2")]


def test_an_envelope_left_in_the_inbox_is_an_export(site, workspace):
    project = workspace.project(site)
    rows = [{"url": site.url("/p/1"), "schema_types": ["Product", "PostalAddress"]}]
    files = [{"rows": [{"url": site.url("/no"), "Type": "Event"}], "canonical_name": "other"}]
    files.append({"rows": rows, "canonical_name": "structured_data_all"})
    (project.root / "inbox/sf").mkdir(parents=True)
    (project.root / "inbox/sf/2020-01-01-shop.json").write_text(json.dumps({"files": files}))
    project.command("audit", "--sf").expect(0)
    assert unverified(project) == [site.url("/p/1")]


def test_a_killed_run_resumes_without_saving_the_export_twice(site, workspace):
    project = workspace.project(site)
    drop(project, types_table(site, "/p/1"))
    project.command("audit", "--sf", prepare=die_once_the_export_is_saved).expect(9)
    project.command("audit", "--sf").expect(0, "Resuming")
    assert (len(project.files("inbox/sf/*.json")), len(project.sheet())) == (1, 1)


@pytest.mark.long
def test_live_mode_warns_and_reads_the_files_until_it_has_a_crawl(site, workspace, tmp_path):
    with Frog(tmp_path / "frog") as frog:
        project = workspace.project(site, sf=frog.settings())
        drop(project, types_table(site, "/p/1"))
        project.command("audit", "--sf-live").expect(0)
        assert '"notice">Warning: live mode failed' in project.report("schema-audit.html")
        frog.add("one", site.origin, [{"Address": site.url("/a"), "Type-1": "Article"}])
        project.command("audit", "--sf-live").expect(0)
    assert unverified(project) == [site.url("/a"), site.url("/p/1")]
    kinds = [event["source"]["kind"] for event in project.events() if "source" in event]
    assert kinds == ["sf_csv", "sf_csv", "sf_mcp", "sf_mcp"]


def test_a_trip_through_excel_changes_no_entry(tmp_path):
    long = json.dumps(product("é" * 200_000))
    rows = [["https://a.example/", "Product", "Offer", ""], ["https://a.example/b", "", "", long]]
    clean = [["Address", "Type-1", "Type-2", "JSON-LD"], *rows]
    untidy = [
        ["Structured Data"],
        [],
        ["ADDRESS", "type 1", "TYPE 2", "json_ld"],
        rows[0],
        [],
        rows[1],
    ]
    (tmp_path / "clean.csv").write_bytes(as_csv(clean))
    (tmp_path / "untidy.csv").write_bytes(as_csv(untidy, ";", "utf-16"))
    book = openpyxl.Workbook()
    for row in untidy:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")

    expected, text, cut = (
        [read_entry(row) for row in read_rows(tmp_path / name)]
        for name in ("clean.csv", "untidy.csv", "book.xlsx")
    )
    assert text == expected
    assert (expected[0].types, expected[1].markup) == (("Product", "Offer"), (long,))
    assert len(long) > EXCEL_CELL_LIMIT
    assert (cut[0], cut[1].markup, cut[1].cut_short) == (expected[0], (), True)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "Address,Title\nhttps://a.example/,A\n", "not a structured data export"),
        ("a.csv", "Address,Type\n" + "https://a.example/,A\n" * 3 + "x,A,B\n", "line 5 has more"),
        ("a.csv", '"Address,""Type-1"""\n"https://a.example/,""A"""\n', "each row in one cell"),
        (
            "a.csv",
            "Raport\nAdres,Błędy\nhttps://a.example/,1\n",
            "language .'Adres', 'Błędy'.: set",
        ),
        ("a.csv", "Adresse,Art 1\nhttps://a.example/,A\n", "'Art 1' is Type-1.*to English"),
        ("a.ndjson", '{"Adres": "https://a.example/"}', "unknown language"),
        ("a.csv", "", "is empty"),
        ("a.csv", "https://a.example/,A\nhttps://a.example/b,A\n", "no headings"),
        ("a.csv", "URL,Errors,Type\nhttps://a.example/,n/a,A\n", "e/ has 'n/a' under 'Errors'"),
        ("a.csv", "URL,Errors,Type\nhttps://a.example/,-1,A\n", "'-1' under 'Errors'"),
        ("a.csv", "URL,Total Types,Type\nhttps://a.example/,?,\n", "count of types is not 0"),
        ("a.csv", "URL,JSON-LD\nhttps://a.example/,#REF!\n", "'#REF!' under 'JSON-LD'"),
        (
            "a.csv",
            "URL,Total Types,Art 1\nhttps://a.example/,1,A\n",
            "names no type",
        ),
        ("a.json", '{"rows": [{"url": ', "not valid JSON"),
        ("a.json", '{"rows": [{"url": "\\udc00"}]}', "not valid JSON"),
        ("a.json", '{"files": []}', 'no "rows"'),
        ("a.ndjson", "{}\n[1]\n", "line 2 is not an object"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text, "utf-8")
    with pytest.raises(BadInput, match=cause):
        Export((tmp_path / name,)).check()


@pytest.mark.parametrize(
    "shape", ["{0}\n{0}", "[{0},{0}]", '<script type="application/ld+json">{0}</script>' * 2]
)
def test_a_cell_may_hold_several_blocks(shape):
    markup = markup_of((shape.format(json.dumps(AUTHOR)),), "https://a.example/")
    assert (markup.nodes, markup.problems) == ([AUTHOR, AUTHOR], ())


subjects = st.integers(1, 5).map("subject{}".format)
predicates = st.sampled_from(["type", "@id", "name", "schema:author"])


@given(st.lists(st.builds(Triple, subjects, predicates, subjects | st.text())))
def test_any_triples_even_in_cycles_rebuild_into_valid_markup(triples):
    root = [Triple("subject0", "JSON-LD", "subject1"), Triple("subject1", "url", "/")]
    markup = rebuild(root + triples)
    assert markup.nodes[0]["url"] == "/"
    assert "invalid_json" not in [problem.code for problem in markup.problems]


STATUSES = ["Address", "Errors", "Total Types", "Type-1", "Indexability", "Indexability Status"]


def errors_by_path(project):
    lines = read_lines(project.file("outputs/reports/*-schema-findings.jsonl"))
    return {f["url"].split("/", 3)[3]: f["code"] for f in lines if f["severity"] == "error"}


def test_the_exports_errors_are_errors_and_its_hidden_pages_are_not_audited(site, workspace):
    project = workspace.project(site)
    rows = [
        ["/broken", "1", "0", "", "Indexable", ""],
        ["/invalid", "2", "1", "Recipe", "Indexable", ""],
        ["/p/1", "1", "1", "Product", "Indexable", ""],
        ["/p/2", "3", "1", "Product", "Non-Indexable", "noindex"],
        ["/copy", "1", "1", "Event", "Non-Indexable", "Canonicalised"],
        ["/course/", "0", "1", "Recipe", "Non-Indexable", "Canonicalised"],
        ["/course", "0", "1", "Recipe", "Indexable", ""],
    ]
    drop(project, [STATUSES, *([site.url(path), *rest] for path, *rest in rows)])
    drop(project, triples_table(site, {p: MARKUP[p] for p in ("/p/1", "/p/2")}), name=DETAILED)
    project.command("audit", "--sf", "-a", "fail_on=error").expect(4)
    expected = {"broken": "invalid_json", "invalid": "export_errors", "p/1": "export_errors"}
    assert errors_by_path(project) == expected
    located = {row[2] for row in project.sheet()}
    assert located == {site.url(path) for path in ("/broken", "/invalid", "/p/1", "/course")}
    validate_outputs(project)

    back = [site.url("/copy"), "0", "1", "Event", "Indexable", ""]
    drop(project, [STATUSES, back], day="2020-01-02")
    project.command("audit", "--sf").expect(0)
    assert site.url("/copy") in unverified(project)


def test_a_hidden_page_that_is_fetched_is_judged_by_what_it_says_now(site, workspace):
    site.routes["/p/2"] = Reply(page(product()), headers={"X-Robots-Tag": "noindex"})
    project = workspace.project(site)
    rows = (
        [site.url(p), "0", "1", "Product", "Non-Indexable", "noindex"] for p in ("/p/1", "/p/2")
    )
    drop(project, [STATUSES, *rows])
    project.command("audit", "--sf", "--fetch").expect(0)
    assert {row[2] for row in project.sheet()} == {site.url("/p/1")}


@pytest.mark.parametrize(
    ("cell", "errors"),
    [
        *((cell, False) for cell in ("0", "0.0", "0,000", 0, [])),
        *((cell, True) for cell in (2, " 1,204", "1 204", ["No name"])),
        *((cell, None) for cell in ("", None, "n/a", "#NV", "0 or 1")),
    ],
)
def test_a_count_of_errors_is_read_however_it_was_saved(cell, errors):
    assert read_entry({"Address": "https://a.test/", " ERRORS": cell}).errors is errors


def test_an_unknown_count_of_errors_is_said_and_fixes_nothing(site, workspace):
    project = workspace.project(site)
    for day, errors in enumerate(("0", "2", ""), start=1):
        row = [site.url("/p/1"), errors, "1", "Product", "Indexable", ""]
        drop(project, [STATUSES, row], day=f"2020-01-0{day}")
        result = project.command("audit", "--sf", "-a", "fail_on=regression")
    result.expect(4, "no count under Errors for 1 page")


@pytest.mark.parametrize(
    ("name", "headings", "yes", "no"),
    [
        (
            "strukturierte_daten_alle",
            "Adresse,Fehler,Rich-Result-Fehler,Rechtschreibfehler,Typen insgesamt,Typ-1,"
            "Indexierbarkeit,Indexierbarkeitsstatus",
            "Indexierbar",
            "Nicht indexierbar",
        ),
        (
            "données_structurées_tous",
            "Adresse,Erreurs,Erreurs Rich Result,Erreurs d'orthographe,Total des types,Type-1,"
            "Indexabilité,Statut d’indexabilité",
            "Indexable",
            "Non indexable",
        ),
        (
            "datos_estructurados_todo",
            "Dirección,Errores,Errores de resultados enriquecidos,Errores ortográficos,"
            "Tipos únicos,Tipo-1,Indexabilidad,Estado de indexabilidad",
            "Indexable",
            "No indexable",
        ),
        (
            "dati_strutturati_tutti",
            "Indirizzo,Errori,Errori dei risultati avanzati,Errori di ortografia,Tipi totali,"
            "Tipo-1,Indicizzabilità,Stato di indicizzabilità",
            "Indicizzabile",
            "Non indicizzabile",
        ),
    ],
)
def test_a_translated_export_is_found_and_read(tmp_path, name, headings, yes, no):
    cells = [
        f"0,0,7,1,Product,{yes},",
        f"1,0,0,1,Product,{no},noindex",
        f"0,1,0,1,Product,{no},Canonicalised",
        f"n/a,,,,,{no},",
    ]
    folder = Folder(tmp_path)
    place = folder.sf_exports / "2020-01-01"
    place.mkdir(parents=True)
    (place / "other.csv").touch()
    rows = [headings, *(f"https://a.example/,{row}" for row in cells)]
    (place / f"{name}.csv").write_bytes(as_csv(row.split(",") for row in rows))
    export = find_export(folder, "newest")
    export.check()
    entries = map(read_entry, export.rows())
    assert [(e.types, e.errors, e.indexable, e.noindex, e.canonicalised) for e in entries] == [
        (("Product",), False, True, False, False),
        (("Product",), True, False, True, False),
        (("Product",), True, False, False, True),
        ((), None, False, False, False),
    ]


@pytest.mark.parametrize("name", ["rows.ndjson", "rows.json"])
def test_a_row_that_is_nested_too_deeply_is_refused(tmp_path, name):
    row = '{"Address": "https://shop.example/", "JSON-LD": ' + "[" * 300 + "]" * 300 + "}"
    (tmp_path / name).write_text(row if name.endswith("ndjson") else f'{{"rows": [{row}]}}')
    with pytest.raises(BadInput, match="1 cannot be kept"):
        Export((tmp_path / name,)).check()
