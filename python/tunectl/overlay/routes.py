"""Chooses the code for each launch: the variant that was tuned for just that, or the original."""

from collections.abc import Callable
from operator import index
from pathlib import Path
from typing import Any, NamedTuple

from .. import trials
from ..errors import OverlayError
from ..hooks import Launch
from ..identity import Asm, kernel_digest
from ..messages import warn
from ..parameters import Parameter, is_integer, scalar_reader
from . import cuda, folder
from .counting import Counter, Counts, Outcome
from .folder import Rule, Tuning, Variant


class Kernel(NamedTuple):
    """One that the program has loaded."""

    name: str
    asm: Callable[[], Asm]
    scalars: list[Parameter]
    launch: Launch  # takes the grid's three sizes and the stream first
    first_argument: int  # among what follows those
    # For a variant and its CUfunction: the launcher, and what replaces the first of what follows.
    bind: Callable[[Variant, int], tuple[Launch, tuple[Any, ...]]]


# A counter, and what `bind` gives. A plain tuple is the quickest to take apart.
_Route = tuple[Counter, Launch, tuple[Any, ...]]


def _key(kernel: Kernel, rule: Rule) -> tuple[Any, ...]:
    integers = [
        value % 2**64 if scalar.type == "u64" else value
        for scalar, value in zip(kernel.scalars, rule.scalars, strict=True)
        if is_integer(scalar)
    ]
    return *rule.grid, tuple(integers)


class Overlay:
    def __init__(self, path: Path, strict: bool) -> None:
        self.path = path
        self.strict = strict
        self.counts = Counts()
        self._tunings: dict[str, Tuning] | None = None
        try:
            self._tunings = folder.read(path)
        except OverlayError as error:
            warn(f"{error}. The program runs its own kernels")

    def tuning(self) -> Tuning | None:
        """For the current device."""
        if self._tunings is None:
            return None
        gpu = cuda.gpu_name(cuda.current_device())
        if gpu not in self._tunings:
            warn(
                f"{self.path} was tuned on {' and '.join(self._tunings)}, so on {gpu} the program "
                "runs its own kernels"
            )
        return self._tunings.get(gpu)

    def _rules(self, kernel: Kernel) -> tuple[list[Rule], Outcome]:
        """A kernel's rules, and the outcome of a launch that has none."""
        tuning = self.tuning()
        if tuning is None:
            return [], Outcome.UNUSABLE if self._tunings is None else Outcome.OTHER_GPU
        if kernel.name not in tuning.rules:
            return [], Outcome.UNTUNED if kernel.name in tuning.unselected else Outcome.OTHER_KERNEL
        if "ptx" not in (asm := kernel.asm()):
            warn("Triton kept no PTX, as under TRITON_STORE_BINARY_ONLY, so kernels are not tuned")
            return [], Outcome.UNUSABLE
        rules = tuning.rules[kernel.name].get(kernel_digest(asm), [])
        return rules, Outcome.OTHER_SHAPE if rules else Outcome.OTHER_CODE

    def _serve(self, kernel: Kernel, rule: Rule) -> _Route:
        outcome = Outcome.ORIGINAL if rule.searched else Outcome.UNTUNED
        if rule.variant:
            try:
                function = cuda.load(rule.variant, cuda.current_device())
                counter = self.counts.counter(kernel.name, Outcome.TUNED)
                return counter, *kernel.bind(rule.variant, function)
            except OverlayError as error:
                warn(f"{error}. The program runs its own {kernel.name} instead")
                outcome = Outcome.UNUSABLE
        return self.counts.counter(kernel.name, outcome), kernel.launch, ()

    def route(self, kernel: Kernel, tunable: bool = True) -> Launch:
        """A launcher in place of the kernel's own.

        Variants are loaded now, with the original, so that a launch in a CUDA graph loads nothing.
        """
        rules, otherwise = self._rules(kernel) if tunable else ([], Outcome.UNTUNED)
        routes: dict[tuple[Any, ...], _Route] = {}
        for rule in rules:
            if (key := _key(kernel, rule)) not in routes:
                routes[key] = self._serve(kernel, rule)
        original, first, thread = kernel.launch, kernel.first_argument, trials.thread
        missed: _Route = self.counts.counter(kernel.name, otherwise), original, ()
        read = scalar_reader([scalar for scalar in kernel.scalars if rules and is_integer(scalar)])

        def routed(x: int, y: int, z: int, stream: int, *rest: Any) -> None:
            if thread.is_trial or not (x and y and z):
                return original(x, y, z, stream, *rest)
            try:
                counter, launch, replaced = routes.get((x, y, z, read(rest[first:])), missed)
            except (AttributeError, LookupError, TypeError):  # Triton judges odd arguments
                counter, launch, replaced = missed
            if counter.miss:
                if rules and not (type(x) is type(y) is type(z) is int):  # such as 0-d tensors
                    return routed(index(x), index(y), index(z), stream, *rest)
                if self.strict:
                    counter.cell[0] += 1
                    raise OverlayError(counter.miss)
            counter.cell[0] += 1
            if replaced:
                rest = replaced + rest[len(replaced) :]
            return launch(*((x, y, z, stream) + rest))

        return routed
