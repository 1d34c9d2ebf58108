"""The modules `scaled`, `grouped` and `layer` against PyTorch in f64."""

import unittest
import warnings

import grouped
import layer
import scaled
import torch

FP8 = torch.float8_e4m3fn
EXPERTS, PICKS, HIDDEN, INNER = 8, 2, 400, 144


def normal(*shape, dtype=torch.bfloat16):
    return (torch.randn(shape, device="cuda") * (1 if dtype == FP8 else 0.2)).to(dtype)


def factors(*shape):
    return 0.1 + torch.rand(shape, device="cuda") / 10


def block_scales(x, rows):
    return factors(*x.shape[:-2], -(-x.shape[-2] // rows), -(-x.shape[-1] // 128))


def widened(x, scales, rows):
    if scales is None:
        return x.double()
    row, column = (torch.arange(size, device="cuda") for size in x.shape[-2:])
    return x.double() * scales[..., row[:, None] // rows, column // 128]


def swiglu(x):
    half = x.shape[-1] // 2
    return x[..., :half] * x[..., :half].sigmoid() * x[..., half:]


def by_expert(rows, weights, ids):
    known = (ids >= 0) & (ids < len(weights))
    products = torch.einsum("tpk,enk->tpen", rows.expand(*ids.shape, -1), weights)
    chosen = torch.nn.functional.one_hot(ids.long() * known, len(weights)) * known[..., None]
    return (products * chosen[..., None]).sum(2)


def routings(tokens):
    ids = torch.randint(EXPERTS, (tokens, PICKS), device="cuda", dtype=torch.int32)
    return [ids, torch.full_like(ids, 3), ids - 4, ids + 4, torch.full_like(ids, -1)]


class Test(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(1)

    def assert_near(self, result, expected, share=0.005):
        self.assertEqual(result.shape, expected.shape)
        self.assertLessEqual((result.double() - expected).norm(), share * expected.norm())

    def test_scales_as_checkpoints_have_them(self):
        for m in (1, 50, 301):
            a, b = normal(m, HIDDEN, dtype=FP8), normal(2 * INNER, HIDDEN, dtype=FP8)
            of_a, of_b = block_scales(a, 1), block_scales(b, 128)
            by_column = torch.empty_strided(of_a.shape, (1, (m + 3) // 4 * 4), device="cuda")
            blocks = widened(a, of_a, 1) @ widened(b, of_b, 128).T
            tokens, channels = factors(m, 1), factors(2 * INNER, 1)
            for scale_a, scale_b, activation, expected in (
                (of_a, of_b, None, blocks),
                (by_column.copy_(of_a), of_b, "swiglu", swiglu(blocks)),
                (tokens, channels, None, (a.double() * tokens) @ (b.double() * channels).T),
            ):
                options = {"scale_a": scale_a, "scale_b": scale_b}
                result = scaled.gemm(a, b, **options, activation=activation, fallback=False)
                self.assert_near(result, expected)
                with warnings.catch_warnings(action="ignore"):  # no variant has this epilogue
                    zeros = torch.zeros(2 * INNER, device="cuda").bfloat16()
                    result = scaled.gemm(a, b, zeros, **options)
                self.assert_near(swiglu(result.double()) if activation else result, expected, 0.01)

    def test_scales_of_the_wrong_shape_are_refused(self):
        a, b = normal(48, HIDDEN, dtype=FP8), normal(2 * INNER, HIDDEN, dtype=FP8)
        of_a, of_b = block_scales(a, 1), block_scales(b, 128)
        wrong = [(of_a, factors(1)), (None, of_b), (of_a, factors(4, 3)), (of_a.flatten(), of_b)]
        for scale_a, scale_b in wrong:
            with self.assertRaisesRegex(ValueError, r"be \[48, 4\] and \[3, 4\] for blocks"):
                scaled.gemm(a, b, scale_a=scale_a, scale_b=scale_b)
        for scale_a in (of_a.T, factors(8, 24).T):  # column-major, with as many elements
            self.assertRaises(ValueError, scaled.gemm, a, b, scale_a=scale_a, scale_b=of_b)
        w1, w2 = normal(2, 32, 16, dtype=FP8), normal(2, 16, 16, dtype=FP8)
        given = normal(1, 16), w1, w2, factors(1, PICKS), routings(1)[0]
        with self.assertRaisesRegex(ValueError, r"w1_scale must be \[2, 1, 1\]"):
            layer.experts(*given, w1_scale=factors(2), w2_scale=factors(2, 1, 1))
        with self.assertRaisesRegex(ValueError, "give w1_scale"):
            layer.experts(*given)

    def test_grouped_products(self):
        a, b = normal(70, PICKS, HIDDEN, dtype=FP8), normal(EXPERTS, INNER, HIDDEN, dtype=FP8)
        scales = {"scale_a": block_scales(a, 1), "scale_b": block_scales(b, 128)}
        rows, weights = widened(a, scales["scale_a"], 1), widened(b, scales["scale_b"], 128)
        router = factors(70, PICKS)
        for ids in routings(70):
            result = grouped.grouped_gemm(a, b, ids, router, **scales, fallback=False)
            self.assert_near(result, by_expert(rows, weights, ids) * router[..., None])
            with warnings.catch_warnings(action="ignore"):
                result = grouped.grouped_gemm(a, b, ids, **scales, activation="swiglu")
            self.assert_near(result, swiglu(by_expert(rows, weights, ids)))

    def test_a_layer_follows_its_ids_in_a_graph_and_repeats(self):
        for dtype, share in ((torch.bfloat16, 0.006), (FP8, 0.07)):
            w1 = normal(EXPERTS, 2 * INNER, HIDDEN, dtype=dtype)
            w2 = normal(EXPERTS, HIDDEN, INNER, dtype=dtype)
            first, second = (block_scales(w, 128) if dtype == FP8 else None for w in (w1, w2))
            options = {"w1_scale": first, "w2_scale": second, "fallback": False}
            x, router, ids = normal(300, HIDDEN), factors(300, PICKS), routings(300)[0]
            none = layer.experts(x[:0], w1, w2, router[:0], ids[:0], **options)
            self.assertEqual(none.shape, (0, HIDDEN))
            compiled = torch.compile(layer.experts, fullgraph=True, backend="aot_eager")
            compiled(x, w1, w2, router, ids, **options)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                y = layer.experts(x, w1, w2, router, ids, **options)
            for routing in routings(300):
                ids.copy_(routing)
                graph.replay()
                gated = swiglu(by_expert(x.double()[:, None], widened(w1, first, 128), ids))
                rows = by_expert(gated, widened(w2, second, 128), ids)
                self.assert_near(y, (rows * router[..., None]).sum(1), share)
                self.assertTrue(torch.equal(y, compiled(x, w1, w2, router, ids, **options)))


if __name__ == "__main__":
    unittest.main()
