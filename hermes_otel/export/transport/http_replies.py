"""What an HTTP answer means for the data that was sent."""

import re

import msgspec

from hermes_otel.export.transport import reply
from hermes_otel.export.transport.endpoint import Endpoint
from hermes_otel.export.transport.reply import ExportOutcome, ExportReply
from hermes_otel.net.http import Response
from hermes_otel.net.retry import retry_after

_RETRYABLE = {408, 425, 429}
_LANGFUSE_PATH = "/api/public/otel/"


class _Partial(msgspec.Struct, rename="camel"):
    rejected_spans: int = 0
    rejected_log_records: int = 0
    rejected_data_points: int = 0
    error_message: str = ""


class _JsonResponse(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    partial_success: _Partial | None = None


def of_otlp(endpoint: Endpoint, response: Response) -> ExportReply:
    status, headers, body = response
    if not 200 <= status < 300:
        return of_failure(endpoint, response)
    if "html" in headers.get("content-type", ""):
        accepted = None
    elif body.lstrip().startswith(b"{") and body.rstrip().endswith(b"}"):
        accepted = _from_json(endpoint, body) or reply.from_protobuf(body)
    else:
        accepted = reply.from_protobuf(body)
    return accepted or not_understood(
        endpoint, "Use the ingestion address (OTLP/HTTP is usually on port 4318)."
    )


def not_understood(endpoint: Endpoint, remedy: str) -> ExportReply:
    return ExportReply(
        ExportOutcome.MISCONFIGURED,
        f"{endpoint.shown} answered, but not as a receiver does: it may be a web page or a login. "
        f"{remedy}",
    )


def of_failure(endpoint: Endpoint, response: Response) -> ExportReply:
    status, headers, body = response
    where = endpoint.shown
    if 300 <= status < 400:
        target = re.sub(r"(?<=//)[^/]*@|[?#].*|[^!-~]", "", headers.get("location", ""))
        aim = f" to {target[:200]}" if target else ""
        outcome = ExportOutcome.MISCONFIGURED
        problem = f"{where} redirects{aim} (HTTP {status}). Set the final address as the endpoint."
    elif status in (401, 402, 403):
        quota = "" if status == 401 else ", and that the plan's quota is not spent"
        outcome = ExportOutcome.MISCONFIGURED
        problem = (
            f"{endpoint.origin} refused the credentials (HTTP {status}). "
            f"Check {endpoint.key_setting}{quota}."
        )
    elif status == 407:
        outcome = ExportOutcome.MISCONFIGURED
        problem = "the proxy refused the credentials (HTTP 407). Check HTTP_PROXY and HTTPS_PROXY."
    elif status in (404, 405, 501):
        outcome = ExportOutcome.ABSENT
        problem = f"there is no receiver at {where} (HTTP {status}). Check the port and the path."
    elif status == 413:
        outcome = ExportOutcome.TOO_LARGE
        problem = f"{where} finds the request too large (HTTP 413). Raise its limit."
    elif status in (400, 422, 500):
        outcome = ExportOutcome.REFUSED
        problem = f"{where} refused the request (HTTP {status}). Check the address, and its log."
    elif status in _RETRYABLE or status > 500:
        outcome = ExportOutcome.RETRY
        problem = f"{endpoint.origin} is busy or down (HTTP {status}). If this lasts, see its log."
    else:
        outcome = ExportOutcome.MISCONFIGURED
        problem = f"{where} answered HTTP {status}. Check that it takes OTLP/HTTP with protobuf."
    detail = "" if "html" in headers.get("content-type", "") else body.decode(errors="ignore")
    return ExportReply(outcome, problem, detail, retry_after(headers))


def _from_json(endpoint: Endpoint, body: bytes) -> ExportReply | None:
    if _LANGFUSE_PATH in endpoint.url:
        return reply.ACCEPTED  # it answers with a description of the job that it queued
    try:
        partial = msgspec.json.decode(body, type=_JsonResponse, strict=False).partial_success
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    if partial is None:
        return reply.ACCEPTED
    rejected = partial.rejected_spans + partial.rejected_log_records + partial.rejected_data_points
    return ExportReply(ExportOutcome.ACCEPTED, detail=partial.error_message, rejected=rejected)
