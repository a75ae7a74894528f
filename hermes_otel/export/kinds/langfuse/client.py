"""Posting scores through the `langfuse` package, to servers old and new."""

import dataclasses
from typing import Any

import httpx
import pydantic
from langfuse.api import LangfuseAPI
from langfuse.api.core.api_error import ApiError
from langfuse.api.scores.types import CreateScoreBatchResults, CreateScoreRequest

from hermes_otel.export.transport import http, http_replies
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import ACCEPTED, ExportOutcome, ExportReply
from hermes_otel.net.http import HttpClient, NetworkError, Response


class _Transport(httpx.BaseTransport):
    """Gives the package our HTTP client, with its deadline and its proxy rule."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.client = HttpClient(endpoint.timeout_s, endpoint.tls_context)
        # The package's errors do not always carry the status and the body.
        self.last_response: Response | None = None

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        response = self.last_response = self.client.request(
            request.method, str(request.url), request.headers, request.read()
        )
        return httpx.Response(response.status, content=response.body)


class ScoreClient:
    def __init__(self, traces: Endpoint, base_url: str) -> None:
        self._endpoint = dataclasses.replace(traces, url=f"{base_url}/api/public/scores")
        self._transport = _Transport(traces)
        client = httpx.Client(transport=self._transport, trust_env=False)
        del client.headers["accept-encoding"]
        self._api = LangfuseAPI(base_url=base_url, headers=traces.headers, httpx_client=client)
        # Servers from 4.59 take a list. Older ones take one score, and answer a list with 400.
        self._as_list = True

    def create(self, scores: list[dict[str, Any]]) -> ExportReply:
        requests = [CreateScoreRequest(**score) for score in scores]
        if not self._as_list and len(requests) > 1:
            return ExportReply(ExportOutcome.TOO_LARGE)
        reply = self._post(requests if self._as_list else requests[0])
        if reply.outcome is not ExportOutcome.REFUSED or len(requests) > 1:
            return reply
        other_way = self._post(requests[0] if self._as_list else requests)
        if other_way.outcome is ExportOutcome.ACCEPTED:
            self._as_list = not self._as_list
        return other_way

    def close(self) -> None:
        self._transport.client.close()

    def _post(self, request: Any) -> ExportReply:
        try:
            result = self._api.scores.create(request=request, request_options={"max_retries": 0})
        except NetworkError as error:
            return http.unreachable(self._endpoint, error)
        except (ApiError, pydantic.ValidationError, UnicodeDecodeError):
            return self._failure()
        if isinstance(result, CreateScoreBatchResults):
            detail = "; ".join(error.message for error in result.errors)
            return ExportReply(ExportOutcome.ACCEPTED, detail=detail, rejected=result.rejected)
        return ACCEPTED

    def _failure(self) -> ExportReply:
        answer = self._transport.last_response
        if answer is None or 200 <= answer.status < 300:
            remedy = "Check LANGFUSE_BASE_URL, or the destination's endpoint."
            return http_replies.not_understood(self._endpoint, remedy)
        reply = http_replies.of_failure(self._endpoint, answer)
        # Every Langfuse has this route, so its absence is a fault, such as a proxy's.
        return (
            reply._replace(outcome=ExportOutcome.MISCONFIGURED)
            if reply.outcome is ExportOutcome.ABSENT
            else reply
        )
