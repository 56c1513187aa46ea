"""A loopback stand-in for DataForSEO's OnPage API, shaped after its documentation."""

import json
import os
from base64 import b64encode
from urllib.parse import urlsplit
from uuid import uuid4

from crawler.demo.server import Reply
from tests.support.systems import KILL

LOGIN, PASSWORD = "api@shop.example", "correct-horse-battery"
TOKEN = b64encode(f"{LOGIN}:{PASSWORD}".encode()).decode()
CREDENTIALS = {"DATAFORSEO_LOGIN": LOGIN, "DATAFORSEO_PASSWORD": PASSWORD}
PRICE = 0.000125


class DataForSeo:
    def __init__(self, serve):
        self.types = {}  # by path; any other page shows a Product
        self.errors = {}  # by path: its task's status code and message
        self.busy = 0  # calls that find the host taken by another task
        self.charged = []  # paths
        self.on_charge = lambda: None
        self._tasks = {}
        self.site = serve(
            {
                "/v3/on_page/instant_pages": lambda visit: self._call(visit, self._instant_pages),
                "/v3/on_page/microdata": lambda visit: self._call(visit, self._microdata),
            }
        )

    def _call(self, visit, endpoint):
        if visit.headers["Authorization"] != f"Basic {TOKEN}":
            return _reply(40100, "You are not authorized to access this resource.", None, 401)
        (data,) = json.loads(visit.body)
        task = {"id": str(uuid4()), "status_code": 20000, "status_message": "Ok.", "cost": 0}
        task |= {"data": data, "result": None}
        return _reply(20000, "Ok.", [task | endpoint(task["id"], data, urlsplit(data["url"]).path)])

    def _instant_pages(self, task_id, data, path):
        if self.busy:
            self.busy -= 1
            return {"status_code": 40501, "status_message": "Duplicate crawl host."}
        if path in self.errors:
            return dict(zip(("status_code", "status_message"), self.errors[path], strict=True))
        self.charged.append(path)
        self.on_charge()
        if data.get("validate_micromarkup"):
            self._tasks[task_id] = data["url"]
        page = {"resource_type": "html", "status_code": 200, "url": data["url"]}
        return {"cost": PRICE, "result": [{"crawl_progress": "finished", "items": [page]}]}

    def _microdata(self, _task_id, data, path):
        if self._tasks.get(data["id"]) != data["url"]:
            return {"status_code": 40501, "status_message": "Invalid Field: 'id'."}
        items = [
            {"type": "json_ld", "inspection_info": {"types": [name], "fields": None}}
            for name in self.types.get(path, ["Product"])
        ]
        return {"result": [{"crawl_progress": "finished", "items": items or None}]}


def _reply(code, message, tasks, http_status=200):
    cost = sum(task["cost"] for task in tasks or ())
    body = {"status_code": code, "status_message": message, "cost": cost, "tasks": tasks}
    return Reply(json.dumps(body), http_status, "application/json")


def die_before_the_first_cost_is_logged():
    """For `prepare=`."""
    from crawler.run.run import Run

    log = Run.event

    def event(self, kind, name, **fields):
        if "cost" in fields:
            os.kill(os.getpid(), KILL)
        log(self, kind, name, **fields)

    Run.event = event
