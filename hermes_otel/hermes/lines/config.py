"""Settings that Hermes could not use. It says so once a process, and never that they are fixed."""

from hermes_otel.hermes.lines.forms import line
from hermes_otel.model.events import LogEvent


@line(
    r"Your settings file \([^\n]*?\) (?:has a formatting error(?: at line (?P<line>\d+))?|could not be read)\. (?P<kept>Hermes is running on (?:the settings it loaded|your last good)|Nothing was written)?",
    r"Failed to parse [^\n]*?config\.yaml: (?=(?P<kept>.*Keeping the previously loaded)?)(?:.*?, line (?P<line>\d+))?",
    r"Failed to (?:process config\.yaml|load cli-config\.yaml|load approval config|load config:)",
    r"Job '[^\n]*?': failed to load config\.yaml",
    r"kanban(?: dispatcher: cannot load config|: could not read kanban\.dispatch_profiles)",
)
class ConfigUnreadable(LogEvent):
    kept: bool = False  # it goes on with earlier settings, rather than the defaults
    line: int | None = None


@line(
    r"Invalid (?P<key>[\w.]{1,80}) in config\.yaml",
    r"Ignoring invalid (?P<key>[\w.]{1,80})(?:=| \(expected| in config\.yaml)",
    r"(?P<key>timeouts\.[\w.]{1,80}): invalid value",
    r"(?P<key>custom_providers) in config\.yaml is a dict",
)
class SettingInvalid(LogEvent):
    key: str
