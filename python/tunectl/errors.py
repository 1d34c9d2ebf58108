"""Why something is not in a capture, is not served by an overlay, or cannot be patched."""


class OverlayError(Exception):
    """A part of the overlay cannot be used or, in strict mode, a launch has missed it."""


class PatchError(Exception):
    """The folder that `patch` was given cannot be used. The model is as it was."""


class LeftOut(Exception):
    """Its message is the reason, as a clause about the kernel, launch or configuration."""


def reason(error: BaseException) -> str:
    """One line about any error. Triton's quote the source first, and end with the cause."""
    if isinstance(error, LeftOut):
        return str(error)
    while error.__cause__:
        error = error.__cause__
    lines = str(error).strip().splitlines() or [""]
    line = lines[-1] if hasattr(error, "src") else lines[0]
    return f"{type(error).__name__}: {line.strip()[:200]}".removesuffix(": ")
