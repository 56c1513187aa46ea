"""The workbook part: the list of sheets, and what the whole file keeps about each of them."""

import posixpath
import re
from functools import cached_property
from itertools import count
from typing import NamedTuple, Self

from crawler.formats.workbook.cells import Area
from crawler.formats.workbook.package import (
    ROOT,
    Element,
    Link,
    Package,
    append,
    ensure,
    namespace_of,
    parse,
    recount,
    remove,
)
from crawler.formats.workbook.styles import DEFAULT_STYLES, Styles

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
FILTER_NAME = "_xlnm._FilterDatabase"
PRINT_TITLES_NAME = "_xlnm.Print_Titles"

_CONTENT_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.{}+xml"
_NO_SHEETS = (
    f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}">'
    "<bookViews><workbookView/></bookViews><sheets/></workbook>"
)
_ORDER = ("sheets", "functionGroups", "externalReferences", "definedNames", "calcPr")
_FORMULA = re.compile(rb"</(?:\w+:)?f>")


class Tab(NamedTuple):
    """A sheet, as the workbook lists it."""

    name: str
    position: int
    id: str
    link: Link


class Book:
    def __init__(self, package: Package) -> None:
        self.package = package
        link = package.links(ROOT, "officeDocument")[0]
        self._part = link.part
        self._relationships = link.type.rpartition("/")[0]
        self._root = package.xml(link.part)
        if (sheets := self._root.find("{*}sheets")) is None:
            raise ValueError("it is another kind of Office document")
        self._sheets = sheets

    @classmethod
    def empty(cls) -> Self:
        package = Package.empty()
        link_type = f"{RELATIONSHIPS}/officeDocument"
        content_type = _CONTENT_TYPE.format("sheet.main")
        package.add(ROOT, link_type, "xl/workbook.xml", content_type, _NO_SHEETS)
        return cls(package)

    @cached_property
    def styles(self) -> Styles:
        links = self._links("styles") or [self._add("styles", "styles.xml", DEFAULT_STYLES)]
        return Styles(self.package.xml(links[0].part))

    @cached_property
    def shared_strings(self) -> list[Element]:
        parts = (self.package.parts[link.part] for link in self._links("sharedStrings"))
        return [item for part in parts for item in parse(part).iterfind("{*}si")]

    def find(self, name: str) -> Tab | None:
        """Return the sheet of that name in any case, since Excel allows no two that differ so."""
        links = {link.id: link for link in self._links()}
        for position, sheet in enumerate(self._sheets):
            if (found := sheet.get("name", "")).lower() == name.lower():
                link = links[sheet.get(f"{{{self._relationships}}}id", "")]
                return Tab(found, position, sheet.get("sheetId", ""), link)
        return None

    def add_sheet(self, name: str) -> Tab:
        """Add an empty sheet last, since defined names refer to sheets by their position."""
        blank = '<worksheet xmlns="{}"><sheetData/></worksheet>'
        taken = {posixpath.basename(part).lower() for part in self.package.parts}
        file = next(f"sheet{n}.xml" for n in count(1) if f"sheet{n}.xml" not in taken)
        link = self._add("worksheet", f"worksheets/{file}", blank)
        highest = max((int(sheet.get("sheetId", "0")) for sheet in self._sheets), default=0)
        sheet = append(self._sheets, "sheet", name=name, sheetId=str(highest + 1))
        sheet.set(f"{{{self._relationships}}}id", link.id)
        return Tab(name, len(self._sheets) - 1, str(highest + 1), link)

    def set_filter(self, tab: Tab, area: Area | None) -> None:
        """Keep the hidden name that mirrors a sheet's filter in step with it."""
        for name in self._names(tab, FILTER_NAME):
            remove(name)
        if area:
            self._define(tab, FILTER_NAME, area.absolute(), hidden="1")
        recount(ensure(self._root, "definedNames", _ORDER))

    def repeat_when_printing(self, tab: Tab, row: int) -> None:
        if not self._names(tab, PRINT_TITLES_NAME):
            self._define(tab, PRINT_TITLES_NAME, f"${row}:${row}")

    def recalculate_after(self, tab: Tab) -> None:
        """Have Excel recalculate the workbook, since the cells of `tab` have changed."""
        # Excel repairs a calculation chain that lists a cell with no formula, but quietly
        # rebuilds one that is missing.
        for link in self._links("calcChain"):
            if any(cell.get("i") == tab.id for cell in parse(self.package.parts[link.part])):
                self.package.delete(self._part, link)
        # Cached results stay for other readers, but those that count our rows are now stale.
        if any(_FORMULA.search(self.package.parts[link.part]) for link in self._links("worksheet")):
            ensure(self._root, "calcPr", _ORDER).set("fullCalcOnLoad", "1")

    def _links(self, *kinds: str) -> list[Link]:
        return self.package.links(self._part, *kinds)

    def _add(self, kind: str, name: str, template: str) -> Link:
        part = posixpath.join(posixpath.dirname(self._part), name)
        link_type, xml = f"{self._relationships}/{kind}", template.format(namespace_of(self._root))
        return self.package.add(self._part, link_type, part, _CONTENT_TYPE.format(kind), xml)

    def _names(self, tab: Tab, name: str) -> list[Element]:
        path = f"{{*}}definedNames/*[@name='{name}'][@localSheetId='{tab.position}']"
        return self._root.findall(path)

    def _define(self, tab: Tab, name: str, reference: str, **attributes: str) -> None:
        names = ensure(self._root, "definedNames", _ORDER)
        entry = append(
            names, "definedName", name=name, localSheetId=str(tab.position), **attributes
        )
        entry.text = "'{}'!{}".format(tab.name.replace("'", "''"), reference)
