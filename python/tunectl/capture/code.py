"""What a capture records of a kernel that Triton has compiled."""

import re
from typing import Any

from .. import identity
from ..errors import LeftOut
from ..parameters import parameters_of

SCRATCH = ("global_scratch", "profile_scratch")


class Code:
    def __init__(self, compiled: Any) -> None:
        if "ptx" not in compiled.asm:
            raise LeftOut("Triton kept no PTX of it; unset TRITON_STORE_BINARY_ONLY")
        self.compiled = compiled
        self.name = identity.kernel_name(compiled.name)
        self.metadata = compiled.metadata
        self.ptx = identity.kernel_text(compiled.asm).encode()
        self.digest = identity.kernel_digest(compiled.asm)
        self.parameters = parameters_of(compiled)
        entry = self.ptx.partition(b".entry")[2].partition(b")")[0]
        if entry.count(b".param") != len(self.parameters) + len(SCRATCH):
            raise LeftOut("its PTX has other parameters than its signature")

    def own_settings(self) -> dict[str, Any]:
        """The IR says how many warps were asked for, since warp specialization adds some."""
        warps = re.search(r'"ttg.num-warps" = (\d+)', self.compiled.asm.get("ttgir", ""))
        return {
            "num_warps": int(warps[1]) if warps else self.metadata.num_warps,
            "num_stages": self.metadata.num_stages,
        }

    def grid(self, programs: tuple[int, int, int]) -> list[int]:
        """In blocks, of which each of Triton's programs may have several."""
        return [int(programs[0]) * self.metadata.num_ctas, int(programs[1]), int(programs[2])]

    def config_json(self, settings: dict[str, Any], declared: bool) -> dict[str, Any]:
        metadata = self.metadata
        parameters = [
            {"name": each.name, "kind": each.kind, "type": each.type, "argument": each.argument}
            for each in self.parameters
        ]
        return {
            "ptx": self.digest,
            "settings": settings,
            "declared": declared,
            "threads": 32 * metadata.num_warps,
            "shared": metadata.shared,
            "cluster": metadata.num_ctas,
            "cooperative": bool(metadata.launch_cooperative_grid),
            "dependent": bool(metadata.launch_pdl),
            "scratch": metadata.global_scratch_size,
            "descriptors": getattr(metadata, "tensordesc_meta", None) or [],
            "parameters": parameters
            + [{"name": name, "kind": "scratch", "type": "u8"} for name in SCRATCH],
        }
