// The state of the `import` command, and its steps in order. `model` takes the same steps.
//
// options.c reads the options, untaken.c finds the shapes that no built-in kernel takes, and
// objective.c writes the objective with what the user had added to it. import.c has the command.
#pragma once

#include "cli/frame/output_file.h"
#include "objectives/import/additions.h"
#include "objectives/import/import.h"

#include <cjson/cJSON.h>

// The rows that `model` has too.
#define PAD_TO_OPTION                                                                              \
    {                                                                                              \
        "pad-to", "SIZES",                                                                         \
            "Round token counts up to a server's CUDA graph sizes, as in 1,2,4,8..256:8"           \
    }
#define PAGE_SIZE_OPTION                                                                           \
    {                                                                                              \
        "page-size", "N",                                                                          \
            "Keys in a page of the model's KV cache (default: none; 16 for varlen_attention)"      \
    }
#define MAX_BATCH_OPTION                                                                           \
    { "max-batch", "N", "Requests: the most that are served at once (default 256)" }
#define STEP_OPTIONS                                                                               \
    {"step-tokens", "N", "Requests: the most tokens in a step (default 8192)"},                    \
        {"step-time", "TIME", "Requests: what every step takes (default 10ms)"}, {                 \
        "token-rate", "N", "Requests: a step takes a second more for N tokens (default 40000)"     \
    }

extern const Command IMPORT_COMMAND;

// As --target spells them.
extern const char *const TARGET_NAMES[];

// A shape that no built-in kernel takes.
typedef struct {
    const WeightedShape *entry;
    const char *reason;
} Untaken;

typedef LIST(Untaken) Untakens;

// Starts as {arena, args}, where the arguments are those of IMPORT_COMMAND.
typedef struct {
    Arena *arena;
    const Args *args;
    ImportOptions options;
    OutputFile file; // its path is NULL without --output
    Additions additions;
    Import import;
    Untakens untaken;
} ImportJob;

bool import_read_options(ImportJob *job, Error *error);

// Refuses an output that is the user's, and reads the additions to one that is an earlier import.
bool import_check_output(ImportJob *job, Error *error);

// Only reads the additions, if the output exists.
bool import_read_additions(ImportJob *job, Error *error);

// After import_files.
bool import_find_untaken(ImportJob *job, Error *error);

// The objective's text, with the additions.
const char *import_objective(const ImportJob *job);

// Writes that to the output, and says which of the user's keys were kept or replaced.
bool import_write(const ImportJob *job, Error *error);

// What the command prints for --json.
cJSON *import_json(const ImportJob *job);
