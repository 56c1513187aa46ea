"""Small pages for test sites."""

import json

PROSE = "<p>Every piece is cut, joined and oiled in our own workshop by the river.</p>" * 4


def page(*nodes, title="A page", head="", body=""):
    """A node is a dict, or the text of a JSON-LD block."""
    blocks = "".join(f'<script type="application/ld+json">{_block(n)}</script>' for n in nodes)
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}{blocks}</head>"
        f"<body><h1>{title}</h1>{PROSE}{body}</body></html>"
    )


def _block(node):
    if isinstance(node, str):
        return node
    return json.dumps({"@context": "https://schema.org"} | node)


def product(name="Stool", price="49.00", without=()):
    node = {
        "@type": "Product",
        "name": name,
        "image": "https://shop.example/stool.jpg",
        "offers": {
            "@type": "Offer",
            "price": price,
            "priceCurrency": "EUR",
            "availability": "https://schema.org/InStock",
        },
    }
    return {key: value for key, value in node.items() if key not in without}


def links(*paths):
    return "".join(f'<a href="{path}">{path}</a>' for path in paths)


def job(title, posted="2025-12-01"):
    return {
        "@context": "https://schema.org",
        "@type": "JobPosting",
        "title": title,
        "datePosted": posted,
        "description": "<p>Join our kitchen.</p>",
        "hiringOrganization": {"@type": "Organization", "name": "Inn"},
        "jobLocation": {
            "@type": "Place",
            "address": {"@type": "PostalAddress", "addressCountry": "DE"},
        },
    }
