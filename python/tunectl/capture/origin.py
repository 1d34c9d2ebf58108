"""Where the kernel that is being launched comes from, and which settings selected it."""

import ast
import re
from types import ModuleType
from typing import Any

from .. import identity
from . import assembler
from .code import Code
from .records import Kernel
from .tuning import InductorTuning, tuning_of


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


def _referent(node: ast.AST, scope: dict[str, Any]) -> Any:
    if isinstance(node, ast.Attribute):
        owner = _referent(node.value, scope)
        return getattr(owner, node.attr, None) if isinstance(owner, ModuleType) else None
    return scope.get(node.id) if isinstance(node, ast.Name) else None


def _source_text(function: Any) -> str:
    """With the functions that it calls and its global constants, and without comments.

    Triton's own `cache_key` also has the line that each function starts on.
    """
    from triton.language import constexpr
    from triton.runtime.jit import JITCallable

    functions, texts = [function], []
    for each in functions:  # which grows
        tree, scope = ast.parse(each.src), each.get_capture_scope()
        texts.append(ast.unparse(tree))
        for value in (_referent(node, scope) for node in ast.walk(tree)):
            if isinstance(value, constexpr):
                value = value.value
                texts.append(repr(getattr(value, "__qualname__", value)))
            # The methods of an aggregate, or else the value itself.
            for callee in vars(value).get("hash_attrs", []) if isinstance(value, type) else [value]:
                if isinstance(callee, JITCallable) and all(callee is not f for f in functions):
                    functions.append(callee)
    return "\n".join(texts)


def new_kernel(code: Code, inductor: InductorTuning | None) -> Kernel:
    compiled, function = code.compiled, code.compiled.src.fn
    tuning = tuning_of(compiled)
    if inductor is not None:
        origin, name, source = "inductor", code.name, identity.inductor_source(function)
        settings = inductor.settings()
    else:
        origin = "autotune" if tuning else "jit"
        name, text = identity.function_name(function), _source_text(function)
        text += repr([identity.config_settings(c) for c in tuning.tuner.configs] if tuning else "")
        source = identity.digest(text.encode())
        settings = tuning.settings() if tuning else {}
    settings = settings or code.own_settings()
    facts = {
        "name": code.name,
        "function": name,
        "origin": origin,
        "source": source,
        "specialization": _specialization(compiled.src, settings),
    }
    config = code.config_json(settings, declared=origin == "autotune")
    return Kernel(facts | assembler.facts(code), [config])
