// The L2 promotion of a tensor map: how much L2 fetches from memory for each of TMA's requests. It
// changes the launch and not the code.
#include "compile/passes/pass.h"
#include "kernels/candidate/pass_flags.h"

#include <inttypes.h>

static bool parse(Arena *arena, const char *text, const void **setting, Error *error) {
    ArgumentTerms *terms = NEW(arena, ArgumentTerms);
    *setting = terms;
    if (!argument_parse_terms(arena, text, terms, error) ||
        !argument_check_distinct(arena, terms, error))
        return false;
    for (size_t i = 0; i < terms->count; i++) {
        if (!promotion_parse(terms->items[i].value, &(int64_t){0}, error))
            return false;
    }
    return true;
}

static bool is_only_written(const PassKernel *kernel, PtxPlace place) {
    bool written = false;
    for (size_t i = 0; i < kernel->origins.accesses.count; i++) {
        const PtxOperandAccess *use = &kernel->origins.accesses.items[i];
        if (ptx_same_place(use->place, place) && !use->access.writes)
            return false;
        written |= ptx_same_place(use->place, place);
    }
    return written;
}

static bool propose(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error) {
    static const uint32_t SIZES[] = {0, 128, 256};
    const PassFacts *facts = &kernel->facts;
    size_t before = settings->count;
    for (size_t i = 0; facts->maps && i < facts->traits->arguments.count; i++) {
        const LaunchArgument *argument = &facts->traits->arguments.items[i];
        if (!launch_argument_is_map(argument) || is_only_written(kernel, argument->place))
            continue;
        const tc_argument *passed =
            &facts->launches.items[0].arguments[argument->step - facts->traits->step - 1];
        for (size_t j = 0; j < COUNT_OF(SIZES); j++) {
            if (SIZES[j] != facts->maps[passed->index].promotion)
                PUSH(arena, settings,
                     arena_printf(arena, "%s:%" PRIu32, argument_name(arena, argument->place),
                                  SIZES[j]));
        }
    }
    return settings->count > before ||
           REFUSE(error, "no launch is known to pass a tensor map that is loaded from");
}

static const char *axis(Arena *arena, const char *setting) {
    return argument_axis(arena, "L2 promotion of", setting);
}

static bool rewrite(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error) {
    (void)edits;
    const ArgumentTerms *terms = setting;
    if (!pass_need_launch(kernel, error))
        return false;
    for (size_t i = 0; i < terms->count; i++) {
        PtxPlace place = terms->items[i].place;
        if (!launch_argument_is_map(launch_traits_argument(kernel->facts.traits, place)))
            return REFUSE(error, "argument %s is no tensor map", argument_name(arena, place));
    }
    return true;
}

const Pass PROMOTION_PASS = {
    .name = PASS_PROMOTION,
    .version = 1,
    .form = "ARGUMENT:0|64|128|256, or several with commas",
    .condition = "always",
    .reach = REACH_LAUNCH,
    .parse = parse,
    .propose = propose,
    .axis = axis,
    .rewrite = rewrite,
};
