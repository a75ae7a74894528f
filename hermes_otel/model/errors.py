"""Expected failures. Each message is one line that gives the cause and the remedy."""

import errno

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
AS_OWNER = "Run as Hermes' own user"  # the remedy for a file that is closed to us


class SidecarError(Exception):
    """The work failed."""

    exit_status = 1


class InputError(SidecarError):
    """Wrong usage, a bad setting, or input that cannot be used."""

    exit_status = 2
