"""Calls that a layer which was taken must give back to vLLM."""

from ..messages import warn
from ..patching.folder import Part

_told: set[str] = set()


def errors(part: Part) -> tuple[type[Exception], ...]:
    """What a generated module raises for a call that it does not take, with nothing enqueued."""
    return part.module.UnsupportedError, TypeError, ValueError


def note(what: str, error: Exception) -> None:
    """Warns only of the first, since each has sizes of its own."""
    if what not in _told:
        _told.add(what)
        warn(f"vLLM's own code runs some calls of {what}, such as this one: {error}")
