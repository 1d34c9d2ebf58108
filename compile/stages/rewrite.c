#include "compile/stages/rewrite.h"

#include <string.h>

bool rewrite_kernel(Arena *arena, const CompileJob *job, const char *ptx, const Strings *symbols,
                    PassFacts facts, PassKernel *kernel, Error *error) {
    size_t index = job->launch.index;
    for (size_t i = 0; i < symbols->count; i++) {
        if (i != index && strcmp(symbols->items[i], symbols->items[index]) == 0)
            return REFUSE(error, "launches %zu and %zu share an entry, and passes rewrite only one",
                          index + 1, i + 1);
    }
    facts.traits = &job->launch;
    const char *file = job->language == LANGUAGE_PTX
                           ? job->source
                           : arena_printf(arena, "the PTX of %s", job->source);
    return pass_kernel_read(arena, file, ptx, symbols->items[index], &facts, kernel, error);
}

void rewrite_ptx(Arena *arena, const CompileJob *job, Artifact *output) {
    PassFacts facts = {.release = compiler_release(&job->assembler)};
    PassResult *results = NEW_ARRAY(arena, PassResult, job->passes.count);
    PassKernel kernel;
    Error refusal = {0};
    if (rewrite_kernel(arena, job, output->ptx, &output->symbols, facts, &kernel, &refusal) &&
        passes_apply(arena, &kernel, &job->passes, results, &refusal)) {
        const PassResult *last = &results[job->passes.count - 1];
        Strings symbols = {0};
        for (size_t i = 0; i < output->symbols.count; i++)
            PUSH(arena, &symbols, i == job->launch.index ? last->symbol : output->symbols.items[i]);
        output->ptx = last->ptx;
        output->symbols = symbols;
        return;
    }
    output->outcome = OUTCOME_PASS_REFUSED;
    output->log = arena_strdup(arena, refusal.message);
    error_clear(&refusal);
}
