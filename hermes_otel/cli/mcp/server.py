"""The tools, offered over MCP. This is the only module that imports the `mcp` library."""

import inspect
from typing import Any

import anyio
import msgspec
from anyio import to_thread
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from hermes_otel import __version__
from hermes_otel.cli.mcp.tools import TOOLS, without_folders
from hermes_otel.model.errors import InputError, SidecarError
from hermes_otel.settings.schema import Settings
from hermes_otel.views.terminal import printable

LONGEST_ANSWER = 8000  # characters: an answer stays in the model's context for the whole session
_LONGEST_LINE = 500
_INSTRUCTIONS = (
    "Health, failures, latency and cost of the Hermes agent, read from its own logs and database. "
    "For 'is anything broken?' call status, then incidents. For 'why was it slow?' call turns, "
    "then session for the slowest."
)
_READ_ONLY = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)


def serve(settings: Settings) -> None:
    """Until the client closes standard input."""
    anyio.run(_serve, settings)


async def _serve(settings: Settings) -> None:
    one_at_a_time = anyio.CapacityLimiter(1)  # which bounds memory

    async def list_tools(context: object, page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_declaration(name) for name in TOOLS])

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            given = settings, call.name, call.arguments or {}
            text, failed = await to_thread.run_sync(answer, *given, limiter=one_at_a_time), False
        except (SidecarError, OSError) as error:
            text, failed = _bounded([without_folders(error, settings)]), True
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    server: Server[Any] = Server(
        "hermes-otel",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (requests, replies):
        await server.run(requests, replies, server.create_initialization_options())


def answer(settings: Settings, name: str, arguments: dict[str, Any]) -> str:
    if name not in TOOLS:
        raise InputError(f"There is no such tool. The tools are: {', '.join(TOOLS)}.")
    # Models fill in what they mean to leave out with null or "", and put numbers in quotes.
    given = {key: value for key, value in arguments.items() if value not in (None, "")}
    try:
        tool = msgspec.convert(given, TOOLS[name], strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad arguments: {str(error)[:200]}. {_usage(name)}") from None
    return _bounded(list(tool.answer(settings)))


def _declaration(name: str) -> types.Tool:
    about = " ".join((inspect.getdoc(TOOLS[name]) or "").split())
    return types.Tool(
        name=name, description=about, input_schema=_schema(name), annotations=_READ_ONLY
    )


def _schema(name: str) -> dict[str, Any]:
    """Flat, and with a type for each argument: some providers take nothing else."""
    (schema,) = msgspec.json.schema_components([TOOLS[name]])[1].values()
    properties = {key: {"type": "string", **one} for key, one in schema["properties"].items()}
    return {"type": "object", "properties": properties, "required": schema["required"]}


def _usage(name: str) -> str:
    taken = [
        f"{key} ({' | '.join(one['enum'])})" if "enum" in one else key
        for key, one in _schema(name)["properties"].items()
    ]
    return f"'{name}' takes: {', '.join(taken) or 'nothing'}."


def _bounded(lines: list[str]) -> str:
    lines = [printable(line).rstrip() for line in lines]
    text = "\n".join(
        line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines
    )
    if len(text) <= LONGEST_ANSWER:
        return text
    notice = "\n[The answer was cut here. Ask for less, such as a shorter period.]"
    return text[: LONGEST_ANSWER - len(notice)].rpartition("\n")[0] + notice
