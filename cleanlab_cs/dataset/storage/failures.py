"""Why a request failed, in the same terms for every driver. No message quotes a credential."""

import contextlib
import email.utils
import errno
import math
import time
from collections.abc import Mapping
from typing import Any

OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
_LOG_IN = {
    "hf": "log in with 'hf auth login', and accept the dataset's terms on its page if it has any",
    "gs": "log in with 'gcloud auth application-default login', as a user who may read it",
    "s3": "log in with 'aws configure', or set AWS_PROFILE, as a user who may read it",
}


class Refused(OSError):
    """The server answered, and asking again would not change its answer."""


class Denied(Refused):
    """Other credentials might be let in."""


class NoAnswer(OSError):
    """Another try may succeed. With `EPROTO`, the server is up but cannot serve this object."""


class Throttled(NoAnswer):
    """The server wants fewer requests, and may have said for how many seconds."""

    wait = 0.0


def of_status(status: int, headers: Mapping[str, str], address: str) -> OSError:
    """The failure that an HTTP status stands for."""
    said = f"the server answered HTTP {status}"
    if status in (404, 410):
        return FileNotFoundError(errno.ENOENT, "no such object")
    if status in (401, 403):
        return _denied(address, f"HTTP {status}")
    wait = _seconds(headers.get("Retry-After", ""))
    if status == 429 or (status == 503 and wait):
        throttled = Throttled(0, said + (f", and asks to wait {duration(wait)}" if wait else ""))
        throttled.wait = wait
        return throttled
    return NoAnswer(errno.EPROTO, said) if status == 408 or status >= 500 else Refused(0, said)


def explained(error: Exception, address: str) -> OSError:
    if isinstance(error, Refused | NoAnswer) or getattr(error, "errno", None) in OF_THE_DISK:
        return error  # type: ignore[return-value]
    # The Hub reports a private dataset as a missing file, and keeps the status in the cause.
    for each in (error, error.__cause__):
        response: Any = getattr(each, "response", None)
        status = getattr(response, "status_code", None) or getattr(each, "code", None)
        if isinstance(status, int) and status >= 400:
            return of_status(status, getattr(response, "headers", {}), address)
    if isinstance(error, FileNotFoundError):
        return of_status(404, {}, address)
    name = type(error).__name__
    if getattr(error, "errno", None) == errno.EBUSY:  # S3's "SlowDown"
        return of_status(429, {}, address)
    if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):  # from gcsfs
        return _denied(address, "HTTP 403")
    if "Credentials" in name or "Token" in name or name == "RefreshError":
        return _denied(address, "no valid credentials")
    return NoAnswer(0, f"its server did not answer ({name})")


def duration(seconds: float) -> str:
    return f"{math.ceil(seconds)} s" if seconds < 120 else f"{math.ceil(seconds / 60):,} min"


def _denied(address: str, why: str) -> Denied:
    scheme = address.partition(":")[0].lower().replace("gcs", "gs")
    fix = _LOG_IN.get(scheme, "the link may need a token, or a newer one")
    return Denied(0, f"access was denied ({why}); {fix}")


def _seconds(retry_after: str) -> float:
    """The header holds a number of seconds, or a date."""
    with contextlib.suppress(ValueError):
        return min(max(0.0, float(retry_after)), 1e9)
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0.0
