"""What a site puts around every page, and a page without it."""

from collections.abc import Callable
from copy import deepcopy

from crawler.ladder import signatures
from crawler.markup.tree import Element


def names_of(element: Element) -> list[str]:
    return " ".join(element.get(name, "") for name in ("id", "class", "role")).split()


def is_frame(element: Element) -> bool:
    if element.tag in signatures.FRAME_TAGS:
        return True
    return element.tag not in ("html", "body") and any(
        map(signatures.FRAME_NAMES.fullmatch, names_of(element))
    )


def without(root: Element, unwanted: Callable[[Element], bool]) -> Element:
    """A copy, in which the unwanted elements are empty."""
    copy = deepcopy(root)
    for original, element in list(zip(root.iter("*"), copy.iter("*"), strict=True)):
        if unwanted(original):
            element.clear(keep_tail=True)  # type: ignore[call-arg]
    return copy
