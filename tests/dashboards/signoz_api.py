"""A stand-in for SigNoz's API: its key, paths, paging, answers and refusals."""

import json
import uuid
from urllib.parse import parse_qsl, urlsplit

from tests.dashboards import signoz_rules
from tests.support.receiver import Answer, Receiver

KEY = "test-service-account-key"


class SignozApi(Receiver):
    def __init__(self):
        super().__init__()
        self.dashboards, self.rules, self.channels = {}, {}, []
        self.may_write = True
        self.fixed_answer = None  # status and body

    def answer(self, request):
        status, body = self.fixed_answer or self._reply(request)
        return Answer(status, b"" if status == 204 else body, {"Location": f"{self.url}/elsewhere"})

    def _reply(self, request):
        url, document = urlsplit(request.path), json.loads(request.body or "null")
        try:
            status, data = 401, "unauthenticated"
            if request.headers.get("signoz-api-key") == KEY:
                query = dict(parse_qsl(url.query))
                status, data = self._route(request.method, url.path, query, document)
        except AssertionError as error:
            status, data = 400, repr(error)
        failure = {"status": "error", "error": {"code": "refused", "message": data}}
        reply = failure if status >= 400 else {"status": "success", "data": data}
        return status, json.dumps(reply).encode()

    def _route(self, method, path, query, document):
        collection, _, item = path.removeprefix("/api/v2/").partition("/")
        if (method, path) == ("GET", "/api/v1/channels"):
            return 200, [{"name": name} for name in self.channels] or None
        if (method, path) == ("GET", "/api/v2/rules"):
            return 200, [{"id": key, **rule} for key, rule in self.rules.items()]
        if (method, path) == ("GET", "/api/v2/dashboards"):
            listed = [
                {"id": key, "name": board["name"], "locked": board.get("locked", False)}
                for key, board in self.dashboards.items()
            ]
            page = listed[int(query.get("offset", 0)) :][: min(int(query.get("limit", 20)), 200)]
            return 200, {"dashboards": page, "total": len(listed)}
        if not self.may_write:
            return 403, "only editors can do this"
        stored = {"dashboards": self.dashboards, "rules": self.rules}[collection]
        assert item in stored if method == "PUT" else not item
        if collection == "rules":
            signoz_rules.check_rule(document, self.channels)
        else:
            signoz_rules.check_dashboard(document)
            assert not stored.get(item, {}).get("locked")
            namesakes = [key for key, board in stored.items() if board["name"] == document["name"]]
            assert namesakes == ([item] if item else [])
        stored[item or str(uuid.uuid4())] = document
        return (201 if method == "POST" else 204 if collection == "rules" else 200), document
