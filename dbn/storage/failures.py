"""What a store's failures mean: which to try again, and how to tell them without a secret."""

import errno
import logging
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from dbn.errors import DbnError, InfrastructureError, InputError

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_PAUSES = (0.1, 0.5, 2.0, 5.0)
"""Seconds before each new attempt."""

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A password may hold any character, but digits and a slash after the colon are a port.
_USER_AND_PASSWORD = re.compile(r"(?<=://)[^/\s:\[]*:(?!\d+/|:)\S*@")
_TOKEN_AS_USER = re.compile(r"\b(https?://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"=]+=[^\s'\"]*")


class PassingError(InfrastructureError):
    """A failure of storage that may be over in a few seconds."""


def redact(text: str) -> str:
    """The text without the passwords, tokens and signed queries of any URL in it."""
    if "@" in text:
        text = _TOKEN_AS_USER.sub(r"\1***@", _USER_AND_PASSWORD.sub("***@", text))
    return _QUERY.sub(r"\1?***", text) if "?" in text else text


@contextmanager
def storage_errors(where: object) -> Iterator[None]:
    """Turn whatever a file system raises into an error that says whether to retry."""
    try:
        yield
    except DbnError:
        raise
    except Exception as error:
        raise _explain(redact(str(where)), error) from None


def retrying(action: Callable[[], Result]) -> Result:
    """Outlast a passing failure. One that lasts is final, so nested calls do not multiply waits."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return action()
        except PassingError as error:
            if (pause := next(pauses, None)) is None:
                raise InfrastructureError(str(error)) from None
            logger.info("Trying again in %g s: %s", pause, error)
            time.sleep(pause)


def _explain(where: str, error: Exception) -> DbnError:
    kind = type(error).__name__
    cause = redact(str(error)) or kind
    if isinstance(error, FileNotFoundError):
        return InputError(f"{where}: no such file, folder or bucket. Check the path.")
    if isinstance(error, IsADirectoryError | NotADirectoryError | FileExistsError):
        return InputError(f"{where}: {error.strerror or cause}. Check the path.")
    if isinstance(error, PermissionError) or "Credentials" in kind:
        return InputError(
            f"{where}: access was refused ({cause}). Check the credentials and permissions, "
            "on the driver and on every worker."
        )
    if getattr(error, "errno", None) == errno.EROFS or kind == "ParamValidationError":
        return InputError(f"{where}: {cause}. Check the path.")
    if getattr(error, "errno", None) in _NO_ROOM:
        return InfrastructureError(f"{where}: the disk is full ({cause}). Free some space.")
    if "Timeout" in kind:  # The store's client has already waited, and tried again.
        return InfrastructureError(f"{where}: the store does not answer ({cause}). Retry later.")
    return PassingError(f"{where}: storage failed ({cause}). A retry may help.")
