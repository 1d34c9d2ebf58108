// The work of the `apply` command, which `model` does too. apply.c has its options and what it
// prints.
#pragma once

#include "cli/frame/command.h"
#include "controls/launcher/generate.h"
#include "controls/overlay/overlay.h"

#include <cjson/cJSON.h>

extern const Command APPLY_COMMAND;

// One controls file that has passed.
typedef struct {
    Controls controls;
    Objective objective;
    Staleness staleness;
} ApplyInput;

// One launcher.
typedef struct {
    Launcher launcher;
    LIST(const ApplyInput *) inputs;
    Generated generated;
    GeneratedFile depfile;
    SavedBuilds *saved;
    bool changed; // something was compiled or written
} ApplyOutput;

typedef LIST(ApplyOutput) ApplyOutputs;

typedef struct {
    const char *folder;
    ApplyOutputs outputs;
    Overlay overlay; // of the controls that are of captures
    bool overlay_changed;
} Applied;

// Judges and rebuilds the controls that APPLY_COMMAND's arguments name, and writes what they
// generate. Writes nothing unless all of them pass, and prints only warnings.
bool apply_controls(Arena *arena, const Args *args, Applied *applied, Error *error);

// What the command prints for --json, of one launcher.
cJSON *apply_launcher_json(Arena *arena, const ApplyOutput *output, const char *folder);
