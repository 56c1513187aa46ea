"""A webhook and heartbeat receiver on loopback, which keeps what it is sent."""

import json

from requests.adapters import HTTPAdapter

from crawler.demo.server import Reply, Site

SECRET = "s3cr3tT0ken"  # in every address here
SLACK = f"https://hooks.slack.com/services/T000/B000/{SECRET}"
DISCORD = f"https://discord.com/api/webhooks/1234/{SECRET}"
TEAMS = (
    "https://default1.2a.environment.api.powerplatform.com:443/powerautomate/automations/direct"
    f"/cu/12/workflows/abc123/triggers/manual/paths/invoke?api-version=1&sig={SECRET}"
)


class Receiver(Site):
    """Use it in a `with` block. It answers with `status`, which a test may change."""

    def __init__(self):
        super().__init__({"*": lambda _: Reply("ok", self.status, "text/plain")})
        self.status = 200
        self.address = self.url(f"/hooks/{SECRET}")  # for either variable

    def take(self):
        """The JSON bodies since the last call. A plain webhook's have `title` and `message`."""
        visits, self.visits = self.visits, []
        return [json.loads(visit.body) for visit in visits]

    def pings(self):
        """The last segment of each path since the last call. All must be of one run."""
        visits, self.visits = self.visits, []
        assert len({visit.query["rid"] for visit in visits}) <= 1
        return [visit.path.rpartition("/")[2] for visit in visits]

    def stand_in(self, monkeypatch):
        """Take all of this process's `requests`, so that none for a chat service leaves."""
        send = HTTPAdapter.send

        def send_here(adapter, request, **options):
            request.url = self.url("/" + request.url.partition("://")[2])
            return send(adapter, request, **options | {"proxies": {}})

        monkeypatch.setattr(HTTPAdapter, "send", send_here)
