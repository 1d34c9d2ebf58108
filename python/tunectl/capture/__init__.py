"""What `tunectl capture` does inside each process of the program.

recorder.py sees every launch and counts it. Now and then it also times one (timer.py), and offers
it for a snapshot (snapshots.py). configurations.py adds other ways to make the same launch.
records.py holds what it has learnt, and store.py writes that to the folder, where the C program
merges the parts of all processes. static_launcher.py brings torch.compile's launches into view.
docs/internals/capture.md has the format.
"""

from .. import hooks


def start(settings: str) -> None:
    """`settings` is the JSON that `tunectl capture` puts in the environment."""

    def begin() -> None:
        from .recorder import Recorder
        from .settings import Settings

        Recorder(Settings.parse(settings)).install()

    hooks.after_triton(begin)
