"""The generated stand-in for flash_attn_varlen_func on a GPU, against PyTorch in f64."""

import itertools
import random
import unittest

import served
import torch

HEADS, KV_HEADS, DIM, LONGEST = 8, 2, 128, 2048
FP8 = torch.float8_e4m3fn


def integers(values):
    return torch.tensor(values, dtype=torch.int32, device="cuda")


def starts(lengths):
    return integers([0, *itertools.accumulate(lengths)])


class Batch:
    """Views of a fused QKV, a joint cache and a wider table. Unused slots hold NaN."""

    def __init__(self, queries, keys, page=16, dtype=torch.bfloat16):
        self.queries, self.keys, self.page = queries, keys, page
        fused = torch.randn(sum(queries) + 3, HEADS + 2 * KV_HEADS, DIM, device="cuda")
        self.q = fused.bfloat16()[:, :HEADS]
        self.values = [torch.randn(2, n, KV_HEADS, DIM, device="cuda").to(dtype) for n in keys]
        self.arguments = {"max_seqlen_q": max(queries), "max_seqlen_k": LONGEST}
        self.arguments["cu_seqlens_q"] = starts(queries)
        if page == 0:
            self.k, self.v = torch.cat(self.values, 1)
            self.arguments["cu_seqlens_k"] = starts(keys)
            return
        width = LONGEST // page
        table = torch.randperm(len(keys) * width, device="cuda").view(len(keys), width)
        cache = torch.full((table.numel(), 2, page, KV_HEADS, DIM), torch.nan, device="cuda")
        for pages, values in zip(table, self.values, strict=True):
            key = torch.arange(values.shape[1], device="cuda")
            cache[pages[key // page], :, key % page] = values.float().transpose(0, 1)
        self.k, self.v = cache.to(dtype).unbind(1)
        wider = torch.nn.functional.pad(table.int(), (1, 2), value=-(2**30))
        self.arguments |= {"block_table": wider[:, 1:-2], "seqused_k": integers(keys)}

    def run(self, function=served.flash_attn_varlen_func, **options):
        return function(self.q, self.k, self.v, **self.arguments, **options)

    def expected(self, causal=False, window_size=(-1, -1), softcap=0, s_aux=None, **options):
        outputs, sums = [], []
        descales = [options.get(f"{x}_descale", torch.ones(1, KV_HEADS).cuda())[0] for x in "kv"]
        rows = self.q[: sum(self.queries)].double().split(self.queries)
        for q, values in zip(rows, self.values, strict=True):
            scaled = values.double() * torch.stack(descales)[:, None, :, None]
            k, v = scaled.repeat_interleave(HEADS // KV_HEADS, 2)
            logits = torch.einsum("qhd,khd->hqk", q, k) * options.get("softmax_scale", DIM**-0.5)
            logits = softcap * torch.tanh(logits / softcap) if softcap else logits
            own = torch.arange(len(q), device="cuda") + len(k) - len(q)
            ahead = torch.arange(len(k), device="cuda") - own[:, None]
            hidden = (ahead > 0) & causal
            hidden |= (ahead.abs() > window_size[0]) & (window_size[0] >= 0)
            logits = logits.masked_fill(hidden, -torch.inf)
            total = logits.logsumexp(-1)
            total = total if s_aux is None else torch.logaddexp(total, s_aux.double()[:, None])
            weights = (logits - total[..., None]).exp().nan_to_num(0)
            outputs.append(torch.einsum("hqk,khd->qhd", weights, v))
            sums.append(total)
        return torch.cat(outputs), torch.cat(sums, 1)


class Test(unittest.TestCase):
    def check(self, batch, **options):
        out = torch.full((len(batch.q), HEADS, DIM), 7.0, dtype=torch.bfloat16, device="cuda")
        result, lse = batch.run(out=out, return_softmax_lse=True, **options)
        expected, expected_lse = batch.expected(**options)
        used = len(expected)
        self.assertIs(result, out)
        torch.testing.assert_close(out[:used].double(), expected, atol=0.02, rtol=0.01)
        torch.testing.assert_close(lse[:, :used].double(), expected_lse, atol=1e-3, rtol=1e-4)
        self.assertTrue((out[used:] == 7).all())

    def test_options_alone_and_in_seeded_combinations(self):
        draw = random.Random(1)
        torch.manual_seed(1)
        for turn in range(32):
            page, dtype = draw.choice([(16, FP8), (16, None), (1, None), (0, None)])
            most = draw.choice([1, 4, 200]) if page else 200
            queries = [most, 0, *(draw.randint(1, most) for _ in range(4))]
            keys = [LONGEST, 9, 0, 1, draw.randint(2, LONGEST), draw.randint(2, 300)]
            left = draw.choice([0 if page else 1, 31, 500])  # none on either side is causal
            extras = [
                {"softmax_scale": 0.05},
                {"softcap": 2.0},
                {"window_size": (left, 0 if page else left)},
                {"s_aux": 3 * torch.randn(HEADS, device="cuda").bfloat16()},
            ]
            options = {"causal": page > 0}
            for extra in [extras[turn]] if turn < 4 else draw.sample(extras, draw.randint(0, 4)):
                options |= extra
            if dtype:
                scales = 0.5 + torch.rand(2, draw.choice([1, KV_HEADS]), device="cuda")
                options["k_descale"], options["v_descale"] = (x.expand(6, KV_HEADS) for x in scales)
            with self.subTest(turn=turn, page=page, most=most, options=list(options)):
                self.check(Batch(queries, keys, page, dtype or torch.bfloat16), **options)

    def test_queries_in_e4m3_have_a_descale(self):
        batch = Batch([1] * 6, [700] * 6, dtype=FP8)
        narrow, half = batch.q.to(FP8), torch.full((1,), 0.5, device="cuda").expand(6, KV_HEADS)
        batch.q = narrow
        out = batch.run(causal=True, q_descale=half)
        batch.q = narrow.float() / 2
        torch.testing.assert_close(out[:6].double(), batch.expected(True)[0], atol=0.01, rtol=0.01)

    def test_lengths_change_between_replays(self):
        batch = Batch([200, 1, 1, 1, 4, 1], [LONGEST] * 6)
        batch.arguments["max_seqlen_k"] = 300
        batch.run(causal=True)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            out = batch.run(causal=True)
        batch.queries, keys = [1, 100, 0, 50, 1, 2], [LONGEST, 100, 5, 1500, 0, 17]
        batch.arguments["cu_seqlens_q"].copy_(starts(batch.queries))
        batch.arguments["seqused_k"].copy_(integers(keys))
        batch.values = [values[:, :n] for values, n in zip(batch.values, keys, strict=True)]
        graph.replay()
        first, expected = out[:154].clone(), batch.expected(True)[0]
        torch.testing.assert_close(first.double(), expected, atol=0.02, rtol=0.01)
        graph.replay()
        self.assertTrue(torch.equal(out[:154], first))

    def test_it_can_be_compiled(self):
        batch = Batch([30, 1], [500, 900])
        compiled = torch.compile(served.flash_attn_varlen_func, fullgraph=True, backend="aot_eager")
        results = batch.run(compiled, causal=True), batch.run(causal=True)
        self.assertTrue(torch.equal(results[0][:31], results[1][:31]))

    def test_what_is_not_computed_is_unsupported(self):
        batch = Batch([3, 1], [50, 90])
        batch.run(causal=True, fa_version=3, num_splits=0, dropout_p=0.0, alibi_slopes=None)
        slopes = torch.ones(HEADS, device="cuda")
        for options in ({"alibi_slopes": slopes}, {"dropout_p": 0.1}, {"window_size": (5, 2)}, {}):
            with self.subTest(options=list(options)), self.assertRaises(served.UnsupportedError):
                batch.run(**options, causal="window_size" not in options and bool(options))
        with self.assertRaises(served.UnsupportedError):
            Batch([3], [50], page=64).run(causal=True)
        with self.assertRaisesRegex(served.UnsupportedError, "num_splits=1"):
            batch.run(causal=True, num_splits=1)
        batch.q = batch.q.to(FP8)
        with self.assertRaisesRegex(served.UnsupportedError, "only if k is in e4m3"):
            batch.run(causal=True)


if __name__ == "__main__":
    unittest.main()
