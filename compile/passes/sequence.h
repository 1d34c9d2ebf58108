// Several passes in turn.
#pragma once

#include "compile/passes/pass.h"

typedef LIST(PassChoice) PassChoices;

bool passes_parse(Arena *arena, const Strings *texts, PassChoices *choices, Error *error);

// The passes among these flags, in the order of PASSES, which is the one that they are applied in.
// STATUS_BAD_INPUT if one is unknown or its setting is malformed.
bool passes_of_flags(Arena *arena, const Settings *flags, PassChoices *choices, Error *error);

// Gives one result for each choice, of which the last has the final text. A refusal is
// STATUS_BAD_INPUT, and names the pass and the reason.
bool passes_apply(Arena *arena, const PassKernel *kernel, const PassChoices *choices,
                  PassResult *results, Error *error);
