"""The program that a shell command runs, from a fixed list, so that it is safe to export."""

import re

OTHER = "other"
_WELL_KNOWN = frozenset(
    """
    ansible ansible-playbook apk apt apt-get awk aws az black brew bun bundle cargo cat chmod chown
    claude cmake codex composer conda cp crontab curl cut date deno df diff dig dnf docker
    docker-compose dotnet du echo env eslint ffmpeg file find free g++ gcc gcloud gh git go gradle
    grep gzip head helm hermes ip java jest journalctl jq kill kubectl ln ls lsof make mkdir mv mvn
    mypy mysql nc node npm npx nvidia-smi ollama openssl pandoc perl php ping pip pkill pnpm podman
    poetry printf ps psql pwd pytest python redis-cli rg rm rsync ruby ruff rustc scp sed sh sleep
    sort sqlite3 ss ssh stat systemctl tail tar tee terraform tmux top touch tox tree tsc uname
    unzip uv vitest wc wget which whoami xargs yarn yt-dlp yum zip
    """.split()  # noqa: SIM905
)
_PLAIN = _WELL_KNOWN - {"env", "poetry", "python", "uv"}  # these four may run another program
_ALIASES = {"bash": "sh", "zsh": "sh", "gradlew": "gradle", "mvnw": "mvn"}
# Steps that only prepare for the command that matters.
_SETUP = frozenset(("cd", "pushd", "export", "set", "source", ".", "unset", "umask", "ulimit"))
# Words that run the word after them, and their own flags, numbers and assignments.
_PREFIX = re.compile(
    r"(?>[({]\s*|(?:\w+=(?>\"[^\"]*\"|'[^']*'|\S)*+|sudo\s+-[ug]\s+\S+|sudo|env|time|timeout|nice"
    r"|nohup|exec|command|(?:uv|poetry)\s+run|\S*python[\d.]*\s+-m|-\S+|\d+[smh]?)\s+(?=\S))*+"
)
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_VERSIONED = re.compile(r"(python|pip)[\d.]+")
_READ_CHARS = 2000


def program_of(command: str) -> str:
    if (opening := command[:_READ_CHARS].partition(" ")[0]) in _PLAIN:
        return opening
    for step in _SEPARATOR.split(command[:_READ_CHARS]):
        words = _PREFIX.sub("", step.strip(), count=1).split(maxsplit=1)
        if words and words[0] not in _SETUP and words[0][0] != "#" and "=" not in words[0]:
            name = words[0].strip("\"')").rpartition("/")[2]
            name = found[1] if (found := _VERSIONED.fullmatch(name)) else _ALIASES.get(name, name)
            if name in _WELL_KNOWN:
                return name
            return "python" if re.search(r"python[\d.]*\s+-m\s", step) else OTHER
    return OTHER
