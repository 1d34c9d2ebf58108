"""What the package says to the user. It all goes to stderr, since stdout is the program's."""

import contextlib
import os

_said: set[str] = set()


def warn(text: str) -> None:
    """Prints each distinct warning once in a process. It never raises, unlike `warnings.warn`."""
    if text not in _said:
        _said.add(text)
        with contextlib.suppress(OSError):
            os.write(2, f"tunectl: warning: {text}\n".encode(errors="replace"))
