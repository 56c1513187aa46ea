"""The demo shop's structured data: mostly right, and wrong in the ways real shops are."""

from dataclasses import dataclass
from typing import Any

from crawler.demo.catalogue import NAME, Product, Quirk

Node = dict[str, Any]


@dataclass(frozen=True)
class Markup:
    origin: str

    def organization(self) -> Node:
        return _root(
            "Organization",
            name=NAME,
            url=f"{self.origin}/",
            logo=f"{self.origin}/images/logo.svg",
            description="A workshop that makes solid-wood furniture to order.",
            email="hello@grainandpeg.example",
        )

    def website(self) -> Node:
        return _root("WebSite", name=NAME, url=f"{self.origin}/")

    def breadcrumbs(self, *trail: tuple[str, str]) -> Node:
        steps = [
            _node("ListItem", position=position, name=name, item=self.origin + path)
            for position, (name, path) in enumerate([("Home", "/"), *trail], start=1)
        ]
        return _root("BreadcrumbList", itemListElement=steps)

    def product(self, product: Product) -> Node:
        node = _root(
            "Product",
            name=product.name,
            description=product.description,
            sku=product.sku,
            brand=_node("Brand", name=NAME),
        )
        if product.quirk is not Quirk.NO_IMAGE_OR_OFFERS:
            node["image"] = self.origin + product.image
            node["offers"] = self._offer(product.path, product.stale_price or product.price)
        if review := product.review:
            rating = {"ratingValue": review.stars, "bestRating": 5, "worstRating": 1}
            node["aggregateRating"] = _node("AggregateRating", reviewCount=1, **rating)
            node["review"] = _node(
                "Review",
                author=_node("Person", name=review.author),
                reviewBody=review.text,
                reviewRating=_node("Rating", **rating),
            )
        return node

    def article(self, path: str, headline: str) -> Node:
        return _root(
            "BlogPosting",
            headline=headline,
            mainEntityOfPage=self.origin + path,
            image=f"{self.origin}/images/oak-dining-table.svg",
            datePublished="2025-03-14T09:00:00+01:00",
            dateModified="2025-04-02T16:30:00+02:00",
            author=_node("Person", name="Lena Hout", url=f"{self.origin}/about"),
            publisher=_node("Organization", name=NAME, url=f"{self.origin}/"),
        )

    def course(self, path: str, name: str, price: int) -> Node:
        """A booking plug-in and a shop theme both claim this node."""
        return _root(
            ["Product", "Event"],
            name=name,
            image=f"{self.origin}/images/cherry-milking-stool.svg",
            startDate="2030-05-11T09:30:00+02:00",
            location=_node("Place", name=f"{NAME} workshop", address="Zaagmolenkade 8, Utrecht"),
            offers=self._offer(path, price),
        )

    def _offer(self, path: str, price: int) -> Node:
        return _node(
            "Offer",
            url=self.origin + path,
            price=f"{price:.2f}",
            priceCurrency="EUR",
            availability="https://schema.org/InStock",
            itemCondition="https://schema.org/NewCondition",
        )


def _node(kind: str | list[str], **properties: object) -> Node:
    return {"@type": kind, **properties}


def _root(kind: str | list[str], **properties: object) -> Node:
    return {"@context": "https://schema.org", **_node(kind, **properties)}
