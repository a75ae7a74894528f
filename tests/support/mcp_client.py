"""Talk to `hermes-otel mcp` through the `mcp` library's own client."""

import tempfile

import anyio
from mcp import ClientSession, StdioServerParameters, stdio_client

from tests.support.command import COMMAND, environment


def ask_over_stdio(flags, calls, **variables):
    """The tools that it lists, the result of each call, and its standard error."""
    program, *arguments = map(str, [*COMMAND, "mcp", *flags])
    server = StdioServerParameters(command=program, args=arguments, env=environment(**variables))

    async def talk(stderr):
        async with stdio_client(server, stderr) as streams, ClientSession(*streams) as session:
            await session.initialize()
            tools = (await session.list_tools()).tools
            return tools, [await session.call_tool(*call) for call in calls]

    with tempfile.TemporaryFile("w+") as stderr:
        tools, results = anyio.run(talk, stderr)
        stderr.seek(0)
        return tools, results, stderr.read()
