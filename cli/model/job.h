// The state of the `model` command, and its steps in order.
//
// A model's parts are its linear layers, its attention and any routed experts. Each has an
// objective, controls and a Python module in the output folder. The work is that of `import`,
// `search` and `apply`, whose steps get the arguments that a user would have given those commands.
//
// model.c has the options and drives the steps. objectives.c imports the parts, and record.h notes
// from what, so that folder_check.c can import them again for `check`. tune.c divides the budget
// among the searches and applies their controls. step.h adds up what was measured for one step of
// the model, and report.c prints that.
#pragma once

#include "cli/apply/job.h"
#include "cli/frame/output.h"
#include "cli/import/job.h"

extern const Command MODEL_COMMAND;

// The options that all imports are given as they are, and all that decide the objectives.
#define MODEL_SHARED_OPTIONS "tp tokens max-shapes step-tokens step-time token-rate"
#define MODEL_IMPORT_OPTIONS                                                                       \
    "op target max-batch max-model-len page-size kv-dtype ep dtype pad-to " MODEL_SHARED_OPTIONS

typedef enum {
    PART_LINEAR,
    PART_ATTENTION,
    PART_EXPERTS,
    PART_COUNT,
} Part;

// Of their files.
extern const char *const PART_NAMES[PART_COUNT];

typedef struct {
    const char *objective; // paths
    const char *controls;
    ImportJob import;
    const char *left_out;       // why it has no objective, or NULL
    bool unmentioned;           // it is left out, and nobody would miss it
    bool searched;              // something was measured in this run
    const Controls *tuned;      // NULL unless they are fresh and complete
    const ApplyOutput *applied; // NULL unless its module is up to date
} ModelPart;

// Starts as {arena, args}, where the arguments are those of MODEL_COMMAND.
typedef struct {
    Arena *arena;
    const Args *args;
    bool read_only; // nothing will be written, so the folder need not allow it
    const char *folder;
    const char *config;
    const char *trace; // or NULL
    const char *target;
    ModelPart parts[PART_COUNT];
    bool interrupted;
} ModelJob;

// A part's file in the folder, such as "tuned/linear.json" for "json".
const char *model_path(Arena *arena, const char *folder, Part part, const char *extension);

// The given options that decide what is imported and for how long it is searched, as args_forward
// spells them.
Strings model_lasting_words(Arena *arena, const Args *args);

// Prints a line on what was done: to stdout, unless that is for the JSON.
void model_say(const ModelJob *job, const char *format, ...) PRINTF_LIKE(2);

// The command line, for a shell.
const char *model_command(Arena *arena, const Args *args);

// Imports the parts. It writes and prints nothing, and fails if none can be tuned.
bool model_import(ModelJob *job, Error *error);

// Whether the GEMMs' import skipped calls for this reason only because the experts' part has them.
bool model_left_to_experts(const ModelJob *job, const char *reason);

// Writes the record and the objectives, and says what was imported and what was left out.
bool model_write_objectives(const ModelJob *job, Error *error);

// Searches the parts that need it, and applies those that are then fresh. A part that fails does
// not hold up the others.
bool model_tune(ModelJob *job, Error *error);

// Prints what the tuned parts gain; nothing if there are none.
void model_print_report(const ModelJob *job);

// The same as JSON, with a key for each tuned part.
cJSON *model_report_json(const ModelJob *job);

// What `check` does with a folder. Prints the verdict, and fails with only a status if it is stale.
bool model_check_folder(Arena *arena, const char *folder, bool json, Error *error);
