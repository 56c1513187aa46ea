"""A furniture workshop's shop, with one page for each thing that a crawl can meet."""

from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined

from crawler.demo.catalogue import CATEGORIES, FEED, NAME, PRODUCTS, Product, Quirk
from crawler.demo.interstitial import behind_interstitial
from crawler.demo.server import Reply, Route
from crawler.demo.shop_markup import Markup

ARTICLE_PATH = "/journal/oiling-a-table"
COURSE_PATH = "/courses/stool-making"
ABOUT_PATH = "/about"
BLOCKED_PATH = "/trade"

SHOP_PATHS: list[str] = [
    "/",
    *(f"/c/{category}" for category in CATEGORIES),
    *(product.path for product in PRODUCTS),
    ARTICLE_PATH,
    COURSE_PATH,
    ABOUT_PATH,
    BLOCKED_PATH,
]


def shop_routes(origin: str) -> dict[str, Route]:
    """Every page and asset. The markup and the sitemap need `origin` for their absolute URLs."""
    shop = _Shop(origin)
    return shop.pages() | shop.assets()


class _Shop:
    def __init__(self, origin: str) -> None:
        self._markup = Markup(origin)
        self._templates = Environment(
            loader=FunctionLoader(_source),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.policies["json.dumps_kwargs"] = {}  # `@context` and `@type` stay first
        self._templates.globals.update(origin=origin, shop=NAME, products=PRODUCTS, Quirk=Quirk)

    def pages(self) -> dict[str, Route]:
        markup = self._markup
        article, course, fee = "How to oil a table top", "Make a Stool in a Day", 165
        pages: dict[str, Route] = {
            "/": self._page("home", "/", "Furniture", [markup.organization(), markup.website()]),
            ARTICLE_PATH: self._page(
                "article", ARTICLE_PATH, article, [markup.article(ARTICLE_PATH, article)]
            ),
            COURSE_PATH: self._page(
                "course", COURSE_PATH, course, [markup.course(COURSE_PATH, course, fee)], fee=fee
            ),
            ABOUT_PATH: self._page("about", ABOUT_PATH, "About the workshop", []),
            BLOCKED_PATH: Reply(_source("blocked.html"), 403),
        }
        for category, blurb in CATEGORIES.items():
            path, title = f"/c/{category}", category.title()
            nodes = [markup.breadcrumbs((title, path))]
            pages[path] = self._page("category", path, title, nodes, category=category, blurb=blurb)
        for product in PRODUCTS:
            pages |= self._product_routes(product)
        return pages

    def assets(self) -> dict[str, Route]:
        svg = "image/svg+xml"
        return {
            "/robots.txt": self._asset("robots.txt", "text/plain"),
            "/sitemap.xml": self._asset("sitemap.xml", "application/xml", paths=SHOP_PATHS),
            "/feed.xml": self._asset("feed.xml", "application/xml", items=FEED),
            "/assets/shop.css": Reply(_source("shop.css"), content_type="text/css"),
            "/assets/app.js": Reply(_source("app.js"), content_type="text/javascript"),
            "/images/logo.svg": self._asset("drawing.svg", svg, drawing="stool", wood="oak"),
            **{
                item.image: self._asset("drawing.svg", svg, drawing=item.drawing, wood=item.wood)
                for item in PRODUCTS
            },
        }

    def _product_routes(self, product: Product) -> dict[str, Route]:
        category = (product.category.title(), f"/c/{product.category}")
        nodes = [self._markup.breadcrumbs(category, (product.name, product.path))]
        if product.quirk is not Quirk.MICRODATA:
            nodes.append(self._markup.product(product))
        page = self._page("product", product.path, product.name, nodes, product=product)
        match product.quirk:
            case Quirk.JAVASCRIPT_ONLY:
                return {product.path: _source("shell.html"), f"/views{product.path}": page}
            case Quirk.INTERSTITIAL:
                return {product.path: behind_interstitial(page)}
            case _:
                return {product.path: page}

    def _page(self, name: str, path: str, title: str, nodes: object, **values: object) -> str:
        template = self._templates.get_template(f"{name}.html.j2")
        return template.render(path=path, title=title, nodes=nodes, **values)

    def _asset(self, name: str, content_type: str, **values: object) -> Reply:
        body = self._templates.get_template(f"{name}.j2").render(**values)
        return Reply(body, content_type=content_type)


def _source(name: str) -> str:
    return (files("crawler.demo") / "storefront" / name).read_text(encoding="utf-8")
