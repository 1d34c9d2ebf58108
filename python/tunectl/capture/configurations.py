"""Compiles a kernel's other configurations, and works out how each would be launched.

Those that `triton.autotune` declares go through the program's own hooks, heuristics and grid. The
neighbours are the same code with other numbers of warps and stages, which take the same launch.
"""

import copy
import functools
import os
from dataclasses import dataclass
from typing import Any

from .. import identity, trials
from ..errors import LeftOut, reason
from . import assembler, driver, forks, memory
from .code import Code
from .memory import Buffer, Call
from .records import Json, Kernel, Snapshot
from .snapshots import check_replayable
from .store import Store
from .tuning import Tuning, tuning_of

MAX_WARPS = 32
VARIED = ("num_warps", "num_stages")  # by neighbours


def neighbours(code: Code, settings: Json) -> list[Json]:
    """Half and twice the warps and, if there is a loop to pipeline, a stage fewer and one more."""
    own = code.own_settings()
    warps, stages = own["num_warps"], own["num_stages"]
    arguments = code.compiled.src.signature  # a kernel may take either as a constexpr
    pipelines = "scf.for" in code.compiled.asm.get("ttir", "") and "num_stages" not in arguments
    return [
        settings | {"num_warps": other_warps, "num_stages": other_stages}
        for other_warps in ([warps] if "num_warps" in arguments else [warps // 2, warps, warps * 2])
        for other_stages in ([stages - 1, stages, stages + 1] if pipelines else [stages])
        if 1 <= other_warps <= MAX_WARPS and other_stages >= min(stages, 1)
        if (other_warps, other_stages) != (warps, stages)
    ]


def _source(code: Code) -> Any:
    """Inductor's compile workers return a kernel without its Python function."""
    source, inductor = copy.copy(code.compiled.src), trials.thread.inductor
    if inductor is not None and source.fn.fn is None:
        unset = "TRITON_CACHE_DIR" not in os.environ
        source.fn = inductor.fn if inductor.fn.fn else inductor._reload_kernel().fn
        if unset:  # reloading sets it, which would move the program's other kernels
            os.environ.pop("TRITON_CACHE_DIR", None)
    return source


def _frozen(option: Any) -> Any:
    """Options have been through JSON, which made lists of their tuples."""
    return tuple(map(_frozen, option)) if isinstance(option, list) else option


@dataclass
class _Compiler:
    """Its methods run in a forked child."""

    store: Store
    call: Call
    buffers: list[Buffer]
    device: int
    most_shared: int
    options: dict[str, int]  # Triton's, for all configurations

    def _leave_the_gpu(self) -> None:
        import triton

        active = triton.runtime.driver.active
        active.get_current_device = lambda: self.device
        active.get_current_stream = lambda device: 0
        active.get_current_target = lambda: self.call.code.metadata.target

    def _describe(self, call: Call, settings: Json, declared: bool) -> Json:
        check_replayable(call)
        if call.code.metadata.shared > self.most_shared:
            raise LeftOut("it needs more shared memory than the GPU has")
        launch = memory.launch_json(call, self.buffers)
        self.store.write_ptx(call.code)
        return {"config": call.code.config_json(settings, declared), "launch": launch}

    def neighbour(self, source: Any, settings: Json) -> Json:
        import triton

        self._leave_the_gpu()
        metadata = self.call.code.metadata
        options = {name: _frozen(value) for name, value in metadata._asdict().items()}
        options |= self.options | {name: settings[name] for name in VARIED}
        code = Code(triton.compile(source, target=metadata.target, options=options))
        own, other = self.call.code.config_json({}, False), code.config_json({}, False)
        if any(own[key] != other[key] for key in ("scratch", "descriptors", "parameters")):
            raise LeftOut("it needs other tensor maps or scratch memory")
        return self._describe(self.call._replace(code=code), settings, declared=False)

    def declared(self, tuning: Tuning, config: Any) -> Json:
        from triton.compiler import CompiledKernel

        calls = []

        def note(compiled: Any, x: int, y: int, z: int, *rest: Any) -> None:
            calls.append(Call(Code(compiled), (x, y, z), rest[6:]))

        self._leave_the_gpu()
        CompiledKernel._init_handles = lambda compiled: None
        CompiledKernel.run = note
        kwargs = tuning.kwargs | config.all_kwargs()
        try:
            if config.pre_hook:
                config.pre_hook(tuning.named_args() | kwargs)
        except Exception as error:
            raise LeftOut(f"its pre_hook fails without the GPU ({reason(error)})") from None
        if calls:
            raise LeftOut("its pre_hook launches a kernel")
        tuning.tuner.fn.run(*tuning.args, **kwargs | self.options)
        if len(calls) != 1 or not all(calls[0].programs):
            raise LeftOut("it does not make exactly one launch")
        return self._describe(calls[0], identity.config_settings(config), declared=True)


def _sort_out(settings: list[Json], results: list[forks.Result]) -> tuple[list[Json], list[Json]]:
    pairs = list(zip(settings, results, strict=True))
    built = [result for _, result in pairs if not isinstance(result, str)]
    return built, [{"settings": each, "reason": why} for each, why in pairs if isinstance(why, str)]


def _add_launches(kernel: Kernel, snapshot: Snapshot, built: list[Json]) -> None:
    """Settings that change neither the code nor its launch add nothing."""
    own = snapshot.launches[0]
    seen = [(kernel.configs[0]["ptx"], own["grid"], own["arguments"])]
    for each in built:
        launch = each["launch"]
        effect = (each["config"]["ptx"], launch["grid"], launch["arguments"])
        if effect not in seen:
            seen.append(effect)
            snapshot.launches.append(launch | {"config": kernel.config_index(each["config"])})


def add(
    store: Store, kernel: Kernel, snapshot: Snapshot, call: Call, buffers: list[Buffer]
) -> None:
    """Adds the other configurations' launches to a snapshot of `call`."""
    import triton

    device = triton.runtime.driver.active.get_current_device()
    options = assembler.compatible_options(call.code)
    compiler = _Compiler(store, call, buffers, device, driver.most_shared_bytes(), options)
    tuning = tuning_of(call.code.compiled)
    own = tuning.settings() if tuning else kernel.configs[0]["settings"]
    configs = tuning.configs() if tuning else []
    configs = [config for config in configs if identity.config_settings(config) != own]
    declared = [identity.config_settings(config) for config in configs]
    jobs: list[forks.Job] = []
    if tuning:
        jobs += [functools.partial(compiler.declared, tuning, config) for config in configs]
    nearby = []
    if kernel.neighbours is None:
        source = _source(call.code)
        nearby = [settings for settings in neighbours(call.code, own) if settings not in declared]
        # First, since a child's later jobs see what the hooks of its earlier ones have changed.
        jobs[:0] = [functools.partial(compiler.neighbour, source, each) for each in nearby]
    results = forks.run(jobs)
    kernel.neighbours = kernel.neighbours or _sort_out(nearby, results[: len(nearby)])
    built, refused = _sort_out(declared, results[len(nearby) :])
    for config in (each["config"] for each in kernel.neighbours[0]):
        settings = own | {name: config["settings"][name] for name in VARIED}
        built.append({"config": config | {"settings": settings}, "launch": snapshot.launches[0]})
    _add_launches(kernel, snapshot, built)
    snapshot.refused = refused + kernel.neighbours[1]
