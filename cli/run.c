#include "base/file.h"
#include "base/process/scratch_dir.h"
#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "cli/frame/user_program.h"
#include "cli/print/overlay.h"

#include <stdio.h>

static const Option OPTIONS[] = {
    {"report", NULL, "At the end, list each kernel's hits and misses on stderr"},
    {"strict", NULL, "Exit with 3 if a launch misses the overlay, or if none meets it"},
};

// Why a strict run fails; NULL if it does not.
static const char *objection(const OverlayCounts *counts) {
    if (counts->totals[RESULT_MISS] > 0)
        return "launches missed the overlay. Unless a warning above names another remedy, capture "
               "the program and search again";
    if (counts->rows.count == 0)
        return "no launch met the overlay. The program ran no Triton kernel, has a release of "
               "Triton that tunectl does not know, or ignores PYTHONPATH, as under python -I";
    return NULL;
}

static bool run_counted(Arena *arena, const Strings *words, Strings *settings, int *wait_status,
                        OverlayCounts *counts, Error *error) {
    ScratchDir scratch = {0};
    if (!scratch_dir_open(arena, &scratch, error))
        return false;
    PUSH(arena, settings, arena_printf(arena, "TUNECTL_COUNTS=%s", scratch.folder));
    bool ok = user_program_run(arena, words, settings, wait_status, error) &&
              overlay_counts_read(arena, scratch.folder, counts, error);
    scratch_dir_close(&scratch);
    return ok;
}

static bool run(Arena *arena, const Args *args, Error *error) {
    const char *overlay = args->operands.items[0];
    Strings words = {0};
    for (size_t i = 1; i < args->operands.count; i++)
        PUSH(arena, &words, args->operands.items[i]);
    if (!file_exists(path_join(arena, overlay, OVERLAY_INDEX)))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is no overlay, since it has no " OVERLAY_INDEX
                    "; `tunectl apply CONTROLS -o DIR` makes one from the controls of a capture",
                    overlay);
    Strings settings = {0};
    PUSH(arena, &settings,
         arena_printf(arena, "TUNECTL_OVERLAY=%s", path_absolute(arena, overlay)));
    int wait_status = 0;
    OverlayCounts counts = {0};
    if (!run_counted(arena, &words, &settings, &wait_status, &counts, error))
        return false;
    const char *failure = args_given(args, "strict") ? objection(&counts) : NULL;
    if (args->json)
        output_json(overlay_counts_json(&counts));
    if (args_given(args, "report") || failure)
        overlay_print_counts(arena, overlay, &counts);
    if (wait_status != 0 || !failure)
        return user_program_exit(wait_status, error);
    fprintf(stderr, "tunectl: --strict: %s\n", failure);
    error->status = STATUS_STALE;
    return false;
}

const Command RUN_COMMAND = {
    .name = "run",
    .summary = "Run a program with an overlay's tuned Triton kernels",
    .operands = "OVERLAY -- PROGRAM...",
    .least_operands = 2,
    .most_operands = SIZE_MAX,
    .program_operand = 2,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl run overlay/ -- python serve.py",
    .run = run,
};
