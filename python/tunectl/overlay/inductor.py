"""The overlay under torch.compile, which has a launcher and an autotuner of its own.

Only launchers are changed. Inductor never stores those, so its caches stay as they would be.
"""

import copy
from types import ModuleType, SimpleNamespace
from typing import Any

from .. import hooks
from ..hooks import Launch
from ..identity import STAGES, Asm, config_settings, inductor_key, kernel_digest, kernel_name
from ..messages import warn
from ..parameters import parameter_at
from . import cuda
from .folder import Pin, Variant
from .routes import Kernel, Overlay

# How the static launcher spells the types of scalars.
SCALAR_TYPES = {"b": "i8", "h": "i16", "i": "i32", "l": "i64", "f": "f32", "d": "f64"}
SCALAR_TYPES |= {"B": "u8", "H": "u16", "I": "u32", "K": "u64"}
TRITON_TYPES = SCALAR_TYPES | {"f": "fp32", "d": "fp64", "O": "*u8"}


def _asm(module: ModuleType, result: Any) -> Asm:
    if hasattr(result.kernel, "asm"):
        return dict(result.kernel.asm)
    files = hooks.static_kernel_files(module, result)
    return {file.suffix[1:]: file.read_text() for file in files if file.suffix[1:] in STAGES}


def _digest(module: ModuleType, result: Any) -> str | None:
    asm = _asm(module, result)
    return kernel_digest(asm) if "ptx" in asm else None


def _dependent_launch(types: str, variant: Variant, function: int) -> Launch:
    """The static launcher cannot start a kernel early, so Triton's own stands in for it."""
    from triton.runtime import driver

    signature = {f"_{i}": TRITON_TYPES[code] for i, code in enumerate(types)}
    metadata = SimpleNamespace(launch_pdl=True, launch_cooperative_grid=False)
    for kind in ("global", "profile"):  # the static launcher takes no kernel with scratch memory
        vars(metadata).update({f"{kind}_scratch_size": 0, f"{kind}_scratch_align": 1})
    launcher = driver.active.launcher_cls(SimpleNamespace(signature=signature), metadata)
    sizes = variant.warps, 1, variant.shared

    def launch(x: int, y: int, z: int, stream: int, *arguments: Any) -> None:
        launcher(x, y, z, stream, function, sizes, None, None, None, *arguments)

    return launch


def _describe_static(module: ModuleType, result: Any, original: Launch) -> Kernel:
    def bind(variant: Variant, function: int) -> tuple[Launch, tuple[()]]:
        types = result.kernel.arg_tys
        if variant.dependent and cuda.starts_early() and set(types) <= TRITON_TYPES.keys():
            return _dependent_launch(types, variant, function), ()
        kernel = copy.copy(result.kernel)
        kernel.function, kernel.num_warps, kernel.shared = function, variant.warps, variant.shared
        return kernel.run, ()

    scalars = [
        parameter_at(position, "", "scalar", SCALAR_TYPES[code])
        for position, code in enumerate(result.kernel.arg_tys)
        if code in SCALAR_TYPES
    ]
    name = kernel_name(result.kernel.name)
    return Kernel(name, lambda: _asm(module, result), scalars, original, 0, bind)


def _has_free_blocks(module: ModuleType, tuner: Any) -> bool:
    """Whether a kernel may run with a configuration that Inductor did not give it.

    The grid of a template or of a user's kernel is worked out by the graph's code.
    """
    kinds = module.HeuristicType
    if tuner.heuristic_type in (kinds.TEMPLATE, kinds.FIXED, kinds.USER_AUTOTUNE):
        return False
    if tuner.deterministic_mode and tuner.heuristic_type != kinds.POINTWISE:
        return False  # a reduction's configuration decides the order of its sums
    return tuner.inductor_meta.get("grid_type") not in ("FixedGrid", "PrecomputedGrid")


def _may_set(tuner: Any, name: str, value: Any) -> bool:
    """Only what coordinate descent may: others, such as RSPLIT_SIZE, size the caller's buffers."""
    descent, meta = tuner.coordesc_tuner, tuner.inductor_meta
    if name not in descent.tunable_fields:
        return False
    least = (meta.get("tma_min_block_sizes") or {}).get(name, 1)
    if meta.get("grid_type") == "SplitScanGrid" and name.startswith("R"):  # sizes its workspace
        least = max(least, meta.get("min_split_scan_rblock", 256))
    too_small = value < least or descent.value_too_small(name, value)
    return not (too_small or descent.value_too_large(name, value))


def _compile(module: ModuleType, tuner: Any, pin: Pin) -> Any:
    """For a configuration that coordinate descent found, or that Inductor's cache has dropped."""
    config = copy.deepcopy(tuner.compile_results[0].config)
    own = config_settings(config)
    if own.keys() != pin.settings.keys():
        return None
    changes = {name: value for name, value in pin.settings.items() if value != own[name]}
    if not all(_may_set(tuner, name, value) for name, value in changes.items()):
        return None
    config.num_warps = changes.pop("num_warps", config.num_warps)
    config.num_stages = changes.pop("num_stages", config.num_stages)
    config.kwargs |= changes
    if not tuner.coordesc_tuner.is_valid_config(config):
        return None
    if tuner.fn.fn is None:  # it was compiled in another process
        tuner.fn = tuner._reload_kernel().fn
    result = tuner._precompile_config(config)
    return result if _digest(module, result) == pin.ptx else None


def _pins_for(tuner: Any, by_key: dict[str, list[Pin]]) -> list[Pin]:
    """Of the pins with its source, it prefers those with its number, then with its size hints.

    The number changes with the graph, and the hints with the graph's first call.
    """
    own = inductor_key(tuner).split(", ")
    alike = {key: list(map(str.__eq__, key.split(", "), own)) for key in by_key}
    best = max(alike.values())
    pins = (pin for key in by_key if best[0] and alike[key] == best for pin in by_key[key])
    distinct = {(pin.ptx, repr(pin.settings)): pin for pin in pins}  # each shape repeats its pin
    return list(distinct.values())


def _find_pinned(module: ModuleType, tuner: Any, pins: list[Pin]) -> Any:
    compiled = [(_digest(module, result), result) for result in tuner.compile_results]
    for pin in pins:
        # Settings that only the grid reads give the same code, so the pin's own come first.
        if alike := [result for digest, result in compiled if digest == pin.ptx]:
            return max(alike, key=lambda result: config_settings(result.config) == pin.settings)
    if not _has_free_blocks(module, tuner):
        return None
    tried = [config_settings(result.config) for result in tuner.compile_results]
    others = (_compile(module, tuner, pin) for pin in pins if pin.settings not in tried)
    return next(filter(None, others), None)


def _pin(overlay: Overlay, module: ModuleType, tuner: Any) -> None:
    from torch._dynamo.device_interface import DeviceGuard

    with DeviceGuard(tuner.get_device_interface(), tuner.triton_meta["device"]):
        tuning = overlay.tuning()
        by_key = tuning.pins.get(kernel_name(tuner.fn.__name__)) if tuning else None
        pins = _pins_for(tuner, by_key) if by_key else []
        if pins and (result := _find_pinned(module, tuner, pins)):
            launcher = result.make_launcher()
            launcher.config = copy.copy(launcher.config)
            launcher.config.found_by_coordesc = True  # so that it is not tuned further
            tuner.launchers = [launcher]


def _hook_module(overlay: Overlay, module: ModuleType) -> None:
    make_launcher = module.StaticTritonCompileResult.make_launcher
    precompile = module.CachingAutotuner.precompile

    def make_routed_launcher(result: Any) -> Any:
        launcher = make_launcher(result)
        try:
            scope = launcher.__globals__
            scope["runner"] = overlay.route(_describe_static(module, result, scope["runner"]))
        except Exception as error:
            warn(f"{result.kernel.name} is left as it is: {error!r}")
        return launcher

    def precompile_and_pin(tuner: Any, *args: Any, **kwargs: Any) -> None:
        precompile(tuner, *args, **kwargs)
        try:
            if tuner.launchers and tuner.device_props.type == "cuda":  # workers make no launchers
                _pin(overlay, module, tuner)
        except Exception as error:
            warn(f"{tuner.fn.__name__} is not pinned: {error!r}")

    module.StaticTritonCompileResult.make_launcher = make_routed_launcher
    module.CachingAutotuner.precompile = precompile_and_pin


def hook(overlay: Overlay) -> None:
    hooks.after_import(hooks.INDUCTOR_RUNTIME, lambda module: _hook_module(overlay, module))
