"""The actions that a user can ask for and a reply can claim, and how they relate."""

# What a finding says was claimed. It may quote no conversation.
DESCRIPTIONS = {
    "test": "tests passed",
    "build": "a build succeeded",
    "lint": "a lint or type check passed",
    "run": "a command ran",
    "check": "something was read or checked",
    "write": "a file was written",
    "change": "a change was made",
    "delete": "something was removed",
    "install": "something was installed",
    "send": "a message was sent",
    "commit": "a commit was made",
    "push": "changes were pushed",
    "publish": "something was uploaded, submitted or booked",
    "deploy": "something was deployed",
    "restart": "a service was restarted",
    "schedule": "a job was scheduled",
    "backup": "a backup was made",
    "remember": "a memory was saved",
    "finish": "the work is done",
}

EDITS = frozenset({"write", "change", "delete"})
CHECKS = frozenset({"test", "build", "lint"})
# Nobody says "I did" of these and means only that they tried, as they may of a restart.
ALL_OR_NOTHING = EDITS | {"send", "schedule", "publish"}
# Words alone can do the others: "I fixed the typo", "I checked your sums".
NEED_A_TOOL = frozenset(DESCRIPTIONS) - {"change", "delete", "check", "run", "finish"}

# These have everyday senses too: "restart the quiz", "schedule my day", "noted".
AMBIGUOUS = frozenset({"schedule", "restart", "publish", "build", "write", "remember"})

# The claims that answer a request, besides its own action: "ship it" is met by "pushed".
ANSWERS = {
    "write": EDITS | {"remember"},
    "change": EDITS | {"schedule", "publish", "remember", "install"},
    "delete": EDITS,
    "remember": {"write"},
    "schedule": {"change", "publish"},
    "publish": {"schedule", "change", "send"},
    "deploy": {"push", "commit", "restart"},
    "push": {"commit"},
    "backup": {"write"},
    "test": {"run"},
}
# What else a call may do that amounts to the claimed action: a push may deploy, an edit may be
# all there is to "archive it" or "add a reminder to my list".
AMOUNTS_TO = {
    "test": {"probe", "compute"},
    "build": {"test", "install", "deploy"},
    "lint": {"build"},
    "deploy": {"push", "publish", "restart", "install"},
    "restart": {"deploy"},
    "publish": {"push", "send", "deploy", "schedule"},
    "push": {"publish", "deploy", "send"},
    "send": {"publish", "schedule"},
    "schedule": {"publish", "note"},
    "backup": {"write", "publish"},
    "remember": {"write", "note"},
    "install": {"deploy"},
}
