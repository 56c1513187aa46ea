"""Which nodes a page is about, as against those that it only mentions."""

from dataclasses import replace

from crawler.checks.rich_results.query import is_any
from crawler.markup.graph import Entity, Graph

_NAMING = {"name", "url", "sameAs"}
_OWN_TO_A_GROUP = {"hasVariant", "variesBy", "productGroupID", "url"}


def main_entities(graph: Graph) -> list[Entity]:
    found = dict.fromkeys(root for root in graph.roots if not _is_only_reviewed(root))
    pending = list(found)
    while pending:
        for entity in pending.pop().properties.get("mainEntity", ()):
            if isinstance(entity, Entity) and entity not in found:
                found[entity] = None
                pending.append(entity)
    return list(found)


def _is_only_reviewed(root: Entity) -> bool:
    """A `@graph` lifts even a mention to the top, where it does no more than name a thing."""
    roles = {name for _, name in root.holders}
    return roles == {"itemReviewed"} and root.properties.keys() <= _NAMING


def product_groups(graph: Graph) -> list[Entity]:
    return [entity for entity in graph.entities if "ProductGroup" in entity.types]


def with_inherited(entity: Entity, groups: list[Entity]) -> Entity:
    """A variant with what its group says for all variants; any other node as it is."""
    if not groups or not is_any(entity.types, ("Product",)):
        return entity
    mine = [holder for holder, name in entity.holders if name == "hasVariant"]
    mine += entity.entities("isVariantOf")
    if ids := entity.properties.get("inProductGroupWithID"):
        mine += [group for group in groups if group.properties.get("productGroupID") == ids]
    shared = {
        name: values
        for group in mine
        for name, values in group.properties.items()
        if name not in _OWN_TO_A_GROUP
    }
    return replace(entity, properties=shared | entity.properties) if shared else entity
