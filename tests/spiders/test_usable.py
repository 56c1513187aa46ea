import shutil
from io import BytesIO

from PIL import Image

from crawler.demo.server import Reply
from tests.support.pages import links, page, product

OURS = """SELECT url, rule, value FROM mart_findings WHERE code IN ('broken_link', 'redirect_chain',
    'bad_sitemap_entry', 'blocked_for_google', 'broken_image')"""


def moved(to):
    return Reply(status=301, headers={"Location": to})


def test_links_sitemaps_robots_and_images_are_judged_and_judged_again_offline(serve, workspace):
    Image.effect_noise((900, 900), 80).save(photo := BytesIO(), "PNG")
    site = serve()
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ("/p", "/sold"))
    site.routes |= {
        "/robots.txt": Reply("User-agent: Googlebot\nDisallow: /p$", content_type="text/plain"),
        "/map.xml": Reply(f"<urlset>{entries}</urlset>", content_type="application/xml"),
        "/": page(body=links("/p", "/old", "/x", "/about")),
        "/about": page(title="About", body=links("/dead")),
        "/p": page(product() | {"image": ["/photo.png", "/gone.png"]}),
        "/photo.png": Reply(photo.getvalue(), content_type="image/png"),
        "/old": moved("/older"),
        "/older": moved("/p"),
        "/x": moved("/y"),
        "/y": moved("/x"),
    }
    project = workspace.project(site)
    project.configure(site={"sitemaps": ["/map.xml"]}, audit={"check_images": True})

    def found():
        rows = project.sql(OURS)
        return {tuple(cell.replace(site.origin, "") for cell in row) for row in rows}

    expected = {
        ("/", "redirect.chain", "/old → /older → /p"),
        ("/", "redirect.loop", "/x → /y → /x"),
        ("/p", "robots.page", "/p"),
        ("/p", "image.gone", "/gone.png"),
        ("/sold", "sitemap.gone", "/sold"),
    }
    project.crawl("site").expect(0)
    assert found() == expected | {("/about", "link.broken", "/dead")}
    kinds = {"(links)", "(redirects)", "(robots.txt)", "(images)", "(sitemap)"}
    assert kinds <= {row[0] for row in project.sheet()}

    site.routes["/about"] = page(title="About")
    project.crawl("site").expect(0)
    assert found() == expected
    assert (site.hits("/photo.png"), site.hits("/gone.png")) == (1, 2)

    asked = len(site.visits)
    shutil.rmtree(project.root / "_state")
    project.configure(audit={"check_images": True, "ignore": [{"rule": "redirect.loop"}]})
    workspace.run("audit", project.slug).expect(0)
    assert found() == {line for line in expected if line[1] != "redirect.loop"}
    assert len(site.visits) == asked


def test_only_a_crawl_of_the_site_offers_to_check_images(serve, workspace):
    project = workspace.project(serve({"/": page(product() | {"image": "/photo.png"})}))
    project.crawl("site").expect(0, "Images: not checked")
    listed = project.crawl("scrapling", urls="/").expect(0)
    assert "Images" not in listed.out + listed.err
