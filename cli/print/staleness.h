// Telling the user whether controls are fresh, and what else to know before relying on them.
#pragma once

#include "controls/staleness/staleness.h"

#include <cjson/cJSON.h>
#include <stdio.h>

// "controls.json is fresh" or "controls.json is stale:", then a line for each reason and note.
void staleness_print(FILE *stream, const char *path, const Staleness *staleness);

// Adds "fresh", "reasons", "notes" and "drift" to the object.
void staleness_add_json(cJSON *object, const Staleness *staleness);

// An object with those and the controls' own facts, as `check` prints it.
cJSON *staleness_json(const Controls *controls, const Objective *objective,
                      const Staleness *staleness);

// Warns if the controls were replayed or are incomplete.
void staleness_warn(const Controls *controls);

// The command that brings stale controls up to date.
const char *staleness_remedy(Arena *arena, const Controls *controls, const Objective *objective);

// Sets the error to STATUS_STALE, with the reasons, notes and remedy as its message. Returns false.
bool staleness_refuse(Arena *arena, const Controls *controls, const Objective *objective,
                      const Staleness *staleness, Error *error);
