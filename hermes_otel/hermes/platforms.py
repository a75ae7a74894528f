"""How Hermes' platforms and model providers differ, by the names that it gives them."""

# Turns on these platforms run in a process of their own, and survive a gateway's restart.
LOCAL_PLATFORMS = frozenset(
    ("cli", "tui", "desktop", "acp", "oneshot", "kanban", "subagent", "tool", "unknown", "")
)
PLATFORMS_WITHOUT_MESSAGES = (*LOCAL_PLATFORMS, "api_server")  # no line announces their turns
# These bring their own history, or have none by design.
STATELESS_PLATFORMS = (*LOCAL_PLATFORMS, "api_server", "cron", "webhook")
UNTITLED_PLATFORMS = ("cron", "subagent", "api_server", "webhook")  # their sessions get no title


def may_be_local(provider: str) -> bool:
    """Whether its models may run on this machine."""
    return provider.partition(":")[0] in ("", "auto", "custom", "lmstudio", "ollama")
