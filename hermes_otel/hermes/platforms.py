"""How Hermes' platforms and model providers differ, by the names that it gives them."""

from hermes_otel.hermes.wording import LOCAL_PLATFORMS

# These bring their own history, or have none by design.
STATELESS_PLATFORMS = (*LOCAL_PLATFORMS, "api_server", "cron", "webhook")
UNTITLED_PLATFORMS = ("cron", "subagent", "api_server", "webhook")  # their sessions get no title


def may_be_local(provider: str) -> bool:
    """Whether its models may run on this machine."""
    return provider.partition(":")[0] in ("", "auto", "custom", "lmstudio", "ollama")
