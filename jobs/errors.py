"""What the service raises on purpose."""

import errno

from dsp.errors import CodedError


class Refusal(CodedError):
    """A request that cannot be met."""


class Fault(CodedError):
    """A failure that is not the user's doing, and may not happen again."""


class LeaseLost(Exception):
    """The job was canceled, deleted or given to another worker, so this attempt can change nothing."""


def no_such_job() -> Refusal:
    return Refusal("not_found", "there is no such job")


def no_such_batch() -> Refusal:
    return Refusal("not_found", "none of your jobs has this batch label")


def no_such_talker(talker_id: str) -> Refusal:
    return Refusal("unknown_talker", f"this job has no talker {talker_id!r}; ids look like talker-1")


def no_such_person() -> Refusal:
    return Refusal("not_found", "there is no such person")


def over_quota(held: int, most: int) -> Refusal:
    return Refusal("storage_quota", f"your jobs would hold {held:,} bytes, and {most:,} are allowed; delete some")


def storage_full() -> Fault:
    return Fault("storage_full", "the server's disk is full")


def storage_fault(error: OSError) -> Fault:
    """For users, without the path that the error itself holds."""
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return storage_full()
    return Fault("storage_error", "the server could not read or write its storage")
