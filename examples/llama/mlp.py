"""The MLP of one layer on tuned GEMMs: eager, compiled and captured. See README.md."""

import json
import pathlib
from collections.abc import Callable

import linear
import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor, Tensor], Tensor]
TOKENS = 16


def mlp(product: Linear, x: Tensor, gate_and_up: Tensor, down: Tensor) -> Tensor:
    gate, up = product(x, gate_and_up).chunk(2, dim=-1)
    return product(functional.silu(gate) * up, down)


def random(rows: int, columns: int, scale: float) -> Tensor:
    return (torch.randn(rows, columns, device="cuda") * scale).bfloat16()


def main() -> None:
    config = json.loads(pathlib.Path(__file__).with_name("config.json").read_text())
    hidden, inner = config["hidden_size"], config["intermediate_size"]
    x = random(TOKENS, hidden, 1)
    weights = random(2 * inner, hidden, hidden**-0.5), random(hidden, inner, inner**-0.5)

    def check(how: str, y: Tensor) -> None:
        torch.testing.assert_close(y, mlp(functional.linear, x, *weights), rtol=0.02, atol=0.03)
        print(f"{how}: agrees with PyTorch")

    check("eager", mlp(linear.gemm, x, *weights))
    check("torch.compile", torch.compile(mlp, fullgraph=True)(linear.gemm, x, *weights))

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = mlp(linear.gemm, x, *weights)
    x.normal_()
    graph.replay()
    check("CUDA graph", y)


if __name__ == "__main__":
    main()
