"""The rules, one kind of secret a file."""

from hermes_otel.redact.rules import code, commands, headers, mentions, private_keys, urls, vendors
from hermes_otel.redact.rules.assignments import Assignments
from hermes_otel.redact.rules.manifests import SecretManifests
from hermes_otel.redact.scanner import SecretRule

CREDENTIALS: tuple[SecretRule, ...] = (
    *vendors.RULES,
    *private_keys.RULES,
    *urls.RULES,
    *headers.RULES,
    *commands.RULES,
    *code.RULES,
    *mentions.RULES,
    Assignments(),
    SecretManifests(),
)
