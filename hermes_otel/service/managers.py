"""The files that each service manager wants, and the commands that make it read them."""

import getpass
import os
import plistlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

NAME = "hermes-otel"
Command = list[str]


class ServiceManager(Protocol):
    definition: Path
    files: tuple[Path, ...]
    stop: Command
    start: list[Command]
    describe: Command

    def contents(self, variables: Mapping[str, str]) -> dict[Path, bytes]: ...

    def without_secrets(self) -> str:
        """The installed definition, fit to be shown."""

    def advice(self) -> str: ...


class Systemd:
    def __init__(self) -> None:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config").absolute()
        self.definition = folder / "systemd" / "user" / f"{NAME}.service"
        self._environment = folder / NAME / "service.env"
        self.files: tuple[Path, ...] = (self.definition, self._environment)
        systemctl = ["systemctl", "--user"]
        self.stop = [*systemctl, "disable", "--now", NAME]
        self.start = [[*systemctl, "daemon-reload"], [*systemctl, "enable", "--now", NAME]]
        self.describe = [*systemctl, "status", "--no-pager", "--lines=0", NAME]

    def contents(self, variables: Mapping[str, str]) -> dict[Path, bytes]:
        python = re.sub(r'(["\\])', r"\\\1", sys.executable).replace("%", "%%")
        unit = f"""\
[Unit]
Description=OpenTelemetry sidecar for Hermes Agent

[Service]
ExecStart="{python}" -P -m hermes_otel run
EnvironmentFile={str(self._environment).replace("%", "%%")}
Restart=always
RestartSec=10
MemoryMax=384M
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"""
        escaped = {name: re.sub(r'(["\\$`])', r"\\\1", value) for name, value in variables.items()}
        lines = "".join(f'{name}="{value}"\n' for name, value in sorted(escaped.items()))
        return {self.definition: os.fsencode(unit), self._environment: os.fsencode(lines)}

    def without_secrets(self) -> str:
        return self.definition.read_text(errors="replace")

    def advice(self) -> str:
        log = f"Its log: journalctl --user -u {NAME}"
        if Path("/var/lib/systemd/linger", getpass.getuser()).exists():
            return log
        return f"{log}\nIt stops when you log out, unless you run: loginctl enable-linger"


class Launchd:
    def __init__(self) -> None:
        library, domain = Path.home() / "Library", f"gui/{os.getuid()}"
        self.definition = library / "LaunchAgents" / f"{NAME}.plist"
        self._log = library / "Logs" / f"{NAME}.log"
        self.files: tuple[Path, ...] = (self.definition,)
        self.stop = ["launchctl", "bootout", f"{domain}/{NAME}"]
        self.start = [["launchctl", "bootstrap", domain, str(self.definition)]]
        self.describe = ["launchctl", "list", NAME]  # `print` would show the variables

    def contents(self, variables: Mapping[str, str]) -> dict[Path, bytes]:
        agent = {
            "Label": NAME,
            "ProgramArguments": [sys.executable, "-P", "-m", "hermes_otel", "run"],
            "EnvironmentVariables": dict(variables),
            "KeepAlive": True,
            "RunAtLoad": True,
            "StandardErrorPath": str(self._log),
            "Umask": 0o077,  # the log can hold the link that signs you in
        }
        return {self.definition: plistlib.dumps(agent)}

    def without_secrets(self) -> str:
        agent = plistlib.loads(self.definition.read_bytes())
        agent["EnvironmentVariables"] = dict.fromkeys(agent.get("EnvironmentVariables", ()), "***")
        return plistlib.dumps(agent).decode()

    def advice(self) -> str:
        return f"Its log: {self._log}"


def for_this_system() -> ServiceManager:
    return Launchd() if sys.platform == "darwin" else Systemd()
