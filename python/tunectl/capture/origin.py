"""Where the kernel that is being launched comes from, and which settings selected it."""

import re
from typing import Any

from .. import identity, trials
from . import assembler
from .code import Code
from .records import Kernel
from .tuning import tuning_of


def _specialization(source: Any, settings: dict[str, Any]) -> str:
    """A digest of what the arguments decided about the code, as opposed to an autotuner."""
    names = list(source.signature)
    constants = [
        (path, getattr(value, "__qualname__", value))
        for path, value in sorted(source.constants.items(), key=lambda item: item[0])
        if source.fn.arg_names[path[0]] not in settings
    ]
    # A configuration's hook sets the blocks of tensor descriptors, which their types spell out.
    types = [re.sub(r"\[.*?>", "", str(source.signature[name])) for name in names]
    return identity.digest(repr((names, types, sorted(source.attrs.items()), constants)).encode())


def new_kernel(code: Code) -> Kernel:
    compiled, function = code.compiled, code.compiled.src.fn
    inductor, tuning = trials.thread.inductor, tuning_of(compiled)
    if inductor is not None:
        origin, name, text = "inductor", compiled.name, function.src
        settings = identity.config_settings(inductor.launchers[0].config)
    else:
        origin = "autotune" if tuning else "jit"
        name, text = identity.function_name(function), function.cache_key
        text += repr([identity.config_settings(c) for c in tuning.tuner.configs] if tuning else "")
        settings = identity.config_settings(tuning.tuner.best_config) if tuning else {}
    settings = settings or code.own_settings()
    facts = {
        "name": compiled.name,
        "function": name,
        "origin": origin,
        "source": identity.digest(text.encode()),
        "specialization": _specialization(compiled.src, settings),
    }
    config = code.config_json(settings, declared=origin == "autotune")
    return Kernel(facts | assembler.facts(code), [config])
