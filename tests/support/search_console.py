"""A loopback stand-in for Search Console's API and Google's token address.

Its calls follow the discovery document, revision 20261115. That has no refusals, so those follow
other people's reports. To point a project at it:

    with Site() as site:
        google = Google(site, "sc-domain:shop.example")
        google.traffic = {"https://shop.example/": (120, 3000)}
        project.configure(search_console=google.config)
        project.command("search-console", env=google.environment(folder))
"""

import json
import re
from datetime import UTC, date, datetime, timedelta
from functools import cache
from secrets import token_urlsafe
from urllib.parse import parse_qsl, unquote, urlsplit

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from crawler.demo.server import Reply

ACCOUNT = "audits@agency.iam.gserviceaccount.example"
PERSON = {"client_id": "desktop", "client_secret": "the-secret", "refresh_token": "1//refresh-me"}
SCOPE = "https://www.googleapis.com/auth/webmasters.readonly"
_QUERY = re.compile(r"/webmasters/v3/sites/([^/:]+)/searchAnalytics/query")
_QUERY_FIELDS = {"startDate", "endDate", "dimensions", "dataState", "rowLimit", "startRow", "type"}


def _json(body, status=200):
    return Reply(json.dumps(body), status, "application/json; charset=UTF-8")


def refusal(code, message, reason=None, domain="global", **more):
    errors = (
        {"errors": [{"message": message, "domain": domain, "reason": reason}]} if reason else {}
    )
    return _json({"error": {"code": code, "message": message} | errors | more}, code)


BAD_REQUEST = refusal(400, "Invalid argument.", "badRequest")
EXPIRED = refusal(401, "Invalid credentials.", "authError", status="UNAUTHENTICATED")
NO_PERMISSION = refusal(403, "User does not have sufficient permission for site.", "forbidden")
NOT_OWNED = refusal(
    403,
    "You do not own this site, or the inspected URL is not part of this property.",
    status="PERMISSION_DENIED",
)
TURNED_OFF = refusal(403, "The API has not been used.", "accessNotConfigured", "usageLimits")
TOO_FAST = refusal(403, "Rate limit exceeded.", "userRateLimitExceeded", "usageLimits")
LOAD_QUOTA = refusal(403, "Search Analytics load quota exceeded.", "quotaExceeded", "usageLimits")
DAY_QUOTA = refusal(429, "Quota exceeded.", "rateLimitExceeded", status="RESOURCE_EXHAUSTED")
UNAVAILABLE = refusal(503, "The service is currently unavailable.", "backendError")


def inspection(verdict="PASS", coverage="Submitted and indexed", results=None, **index):
    """`results` has, for each name such as `Product snippets`, each item's list of errors."""
    index = {"verdict": verdict, "coverageState": coverage} | index
    detected = [
        {"richResultType": name, "items": [_item(errors) for errors in items]}
        for name, items in (results or {}).items()
    ]
    failed = any(errors for items in (results or {}).values() for errors in items)
    rich = {"verdict": "FAIL" if failed else "PASS", "detectedItems": detected}
    return {"indexStatusResult": index} | ({"richResultsResult": rich} if detected else {})


def _item(errors):
    issues = [{"issueMessage": message, "severity": "ERROR"} for message in errors]
    advice = {"issueMessage": 'Missing field "review"', "severity": "WARNING"}
    return {"name": "Unnamed item", "issues": [*issues, advice]}


UNKNOWN = inspection("NEUTRAL", "URL is unknown to Google")


@cache
def _keys():
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    return private.decode(), public


class Google:
    def __init__(self, site, *properties):
        self.site = site
        self.properties = dict.fromkeys(properties, "siteFullUser")
        self.traffic = {}  # by URL: clicks and impressions, in any period
        self.last_final_day = datetime.now(UTC).date() - timedelta(days=3)
        self.rows_per_reply = 25_000  # of pages
        self.results = {}  # by URL: an `inspection`, or a refusal; any other is unknown to Google
        self.inspections_left = 2000
        self.refusals = []  # the replies to the next calls, where None lets a call through
        self.tokens = []  # that are valid; clear it to have them expire
        self.queries, self.inspected = [], []
        site.routes |= {"/token": self._token, "*": self._call}

    @property
    def config(self):
        """Return a project's `search_console` block."""
        return {"base_url": self.site.origin}

    def environment(self, folder, kind="service_account"):
        """Write a key that signs in here, and return the variable that names it."""
        account = {"client_email": ACCOUNT, "private_key": _keys()[0], "private_key_id": "1"}
        key = {"type": kind, "token_uri": self.site.url("/token")}
        path = folder / "google-key.json"
        path.write_text(json.dumps(key | (account if kind == "service_account" else PERSON)))
        return {"GOOGLE_APPLICATION_CREDENTIALS": str(path)}

    def _token(self, visit):
        form = dict(parse_qsl(visit.body.decode()))
        if form["grant_type"] == "refresh_token":
            known = PERSON.items() <= form.items()
        else:  # a benchmark may have moved the clock
            claims = jwt.decode(form["assertion"], _keys()[1], clock_skew_in_seconds=10**9)
            known = claims["iss"] == ACCOUNT and claims["scope"] == SCOPE
        if not known:
            return _json({"error": "invalid_grant", "error_description": "Bad Request"}, 400)
        self.tokens.append(f"ya29.{token_urlsafe()}")
        return _json({"access_token": self.tokens[-1], "expires_in": 3599, "token_type": "Bearer"})

    def _call(self, visit):
        if self.refusals and (reply := self.refusals.pop(0)):
            return reply
        if visit.headers["Authorization"] not in [f"Bearer {token}" for token in self.tokens]:
            return EXPIRED
        if (visit.method, visit.path) == ("GET", "/webmasters/v3/sites"):
            entries = [{"siteUrl": k, "permissionLevel": v} for k, v in self.properties.items()]
            return _json({"siteEntry": entries} if entries else {})
        if (visit.method, visit.path) == ("POST", "/v1/urlInspection/index:inspect"):
            return self._inspect(json.loads(visit.body))
        if visit.method == "POST" and (query := _QUERY.fullmatch(visit.path)):
            return self._query(unquote(query[1]), json.loads(visit.body))
        return Reply("<!doctype html><title>Error 404 (Not Found)</title>", 404)

    def _query(self, name, asked):
        if name not in self.properties:
            return NO_PERMISSION
        limit, start = asked.get("rowLimit", 1000), asked.get("startRow", 0)
        if asked.keys() - _QUERY_FIELDS or not 0 < limit <= 25_000:
            return BAD_REQUEST
        self.queries.append(asked)
        first, last = (date.fromisoformat(asked[key]) for key in ("startDate", "endDate"))
        unfinished = timedelta(days=2 if asked.get("dataState") == "all" else 0)
        count = (min(last, self.last_final_day + unfinished) - first).days + 1
        days = {str(first + timedelta(n)): (1, 1) for n in range(count) if self.traffic}
        figures = {"date": days, "page": self.traffic if days else {}}[asked["dimensions"][0]]
        ordered = sorted(figures.items(), key=lambda row: -row[1][0])
        limit = min(limit, self.rows_per_reply) if figures is self.traffic else limit
        rows = [
            {"keys": [key], "clicks": float(clicks), "impressions": float(impressions)}
            | {"ctr": clicks / max(impressions, 1), "position": 7.5}
            for key, (clicks, impressions) in ordered[start : start + limit]
        ]
        return _json({"responseAggregationType": "byPage"} | ({"rows": rows} if rows else {}))

    def _inspect(self, asked):
        name, url = asked["siteUrl"], asked["inspectionUrl"]
        domain = name.removeprefix("sc-domain:")
        within = url.startswith(name) or f".{urlsplit(url).hostname}".endswith(f".{domain}")
        if name not in self.properties or not within:
            return NOT_OWNED
        if not self.inspections_left:
            return DAY_QUOTA
        self.inspections_left -= 1
        self.inspected.append(url)
        result = self.results.get(url, UNKNOWN)
        return result if isinstance(result, Reply) else _json({"inspectionResult": result})
