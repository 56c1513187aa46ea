"""For settings that name it. A page is finished wherever it leaves the pipelines."""

from typing import Any


class FrontierPipeline:
    def process_item(self, item: Any) -> Any:
        return item
