// A chain starts from an evicted L2 and a lead-in, which is a call of the same runnable that is not
// timed. The timed calls so pay for the write-backs that a call of their own kind puts off, and for
// no rival's. CUPTI times the graph as a whole, since tracing each kernel would widen the gaps.
//
// Every chain has a graph of its own, because a graph that ran again would reuse its operands. All
// are made before the gate closes, since making one may wait for the GPU.
#include "gpu/worker/time_chain.h"

#include "gpu/device/cupti.h"
#include "gpu/device/harness.h"
#include "gpu/worker/copies.h"
#include "gpu/worker/graph.h"
#include "gpu/worker/time_burst.h"

typedef struct {
    Runner *runner;
    Operands lead_in; // the copies just before the graph's, so that the two never share one
    CUgraphExec graph;
} Chain;

static bool make_chains(const Request *burst, Runner *const *runners, Chain *chains, Error *error) {
    for (size_t i = 0; i < burst->order_count; i++) {
        Chain *chain = &chains[i];
        *chain = (Chain){runners[burst->order[i]], burst_next_operands(&burst->problem)};
        if (!graph_capture(&burst->problem, chain->runner, burst->chain, &chain->graph, error))
            return false;
    }
    return true;
}

static bool queue_chain(const Request *burst, const Chain *chain, Error *error) {
    const Problem *problem = &burst->problem;
    if (!burst_restore(problem, &chain->lead_in, burst->chain + 1, error) ||
        !burst_evict(problem, error) || !burst_call_on(&chain->lead_in, chain->runner, error))
        return false;
    cupti_mark();
    bool ok = graph_launch(chain->graph, error);
    cupti_mark();
    return ok;
}

static bool run_chains(const Request *burst, const Chain *chains, Error *error) {
    if (!harness_close_gate(error))
        return false;
    cupti_reset();
    bool ok = true;
    for (size_t i = 0; ok && i < burst->order_count; i++)
        ok = queue_chain(burst, &chains[i], error);
    harness_open_gate();
    return ok && driver_finish(error);
}

bool time_chains(Arena *arena, const Request *burst, int64_t *times_ns, Error *error) {
    Runner *runners[MAX_RUNNABLES];
    Chain *chains = NEW_ARRAY(arena, Chain, burst->order_count);
    bool ok = cupti_resume(error) && burst_make_eviction(&burst->problem, error) &&
              burst_set_up(arena, burst, runners, error);
    Request fitted = *burst;
    if (ok && burst->problem.op->capture)
        fitted.chain = copies_fit_chain(&burst->problem, burst->chain);
    ok = ok && make_chains(&fitted, runners, chains, error) && run_chains(&fitted, chains, error) &&
         cupti_read(times_ns, error);
    int64_t calls = (int64_t)fitted.chain;
    for (size_t i = 0; i < burst->order_count; i++) {
        graph_destroy(chains[i].graph);
        times_ns[i] = (times_ns[i] + calls / 2) / calls;
    }
    return ok;
}
