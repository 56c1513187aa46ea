import json
import re

from crawler.reports.mermaid import Flowchart
from crawler.settings import ITEM_PIPELINES


def arrows(diagram):
    labels = dict(re.findall(r'(n\d+) ?\["(.*)"\]', diagram))
    pairs = re.findall(r"(n\d+) -->(?:\|.*\|)? (n\d+)", diagram)
    return {(labels[start], labels[end]) for start, end in pairs}


def test_a_new_projects_diagram_leads_from_the_tiers_to_the_workbook(workspace):
    workspace.run("init", "shop", "--domain", "shop.example", "--contact", "a@shop.example")
    diagram = workspace.run("graph", "shop").expect(0).out
    assert {
        ("fetch", "stealthy_fetch"),
        ("ladder", "pipelines"),
        ("pipelines", "inbox"),
        ("inbox", "stop rules"),
        ("stop rules", "master.xlsx"),
    } <= arrows(diagram)


def test_the_diagram_follows_the_settings_and_the_configuration(serve, workspace):
    project = workspace.project(serve(), ladder={"max_tier": "fetch"}, approval="report-only")
    pipelines = ITEM_PIPELINES | {"pipelines.staging.StagingPipeline": None, "mine.Alert": 101}

    diagram = (
        project.command("graph", "-s", f"ITEM_PIPELINES={json.dumps(pipelines)}").expect(0).out
    )

    assert {("get", "fetch"), ("InboxPipeline", "Alert")} <= arrows(diagram)
    for absent in ("stealthy_fetch", "StagingPipeline", "master.xlsx", "records"):
        assert absent not in diagram


def test_concepts_hang_from_their_parents_behind_the_approval(serve, workspace):
    concepts = {"kettle": {"parent": "product"}, "product": {}}
    project = workspace.project(serve(), concepts=concepts, approval="manual")
    drawn = arrows(project.command("graph").expect(0).out)
    assert {("tiercrawl approve", "records"), ("product", "kettle")} <= drawn


def test_a_name_cannot_leave_its_label():
    chart = Flowchart()
    chart.node('é"]\n<b>#1;')
    assert str(chart) == 'flowchart TD\n  n1["#233;#34;#93;#10;#60;b#62;#35;1#59;"]'
