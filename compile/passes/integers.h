// What the passes on integer arguments share. A setting of theirs is its list of guards.
#pragma once

#include "compile/passes/pass.h"
#include "kernels/candidate/pass_flags.h"

// "ARGUMENT:NUMBER,..." as guards of this kind, which have no size yet.
bool integers_parse(Arena *arena, const char *text, GuardKind kind, PassGuards *guards,
                    Error *error);

// Chooses the number to propose for an integer from its values in all known launches, of which
// there may be none. False if there is no number worth trying.
typedef bool IntegerChooser(const int64_t *values, size_t count, int64_t bytes, int64_t *number);

// Proposes each integer that has a number, and then all of them together. False if none has.
bool integers_propose(Arena *arena, const PassKernel *kernel, IntegerChooser *choose,
                      Strings *settings);

const char *integers_axis(Arena *arena, const char *setting);

// Makes each load of the arguments give a value that meets its guard, and hands the guards back
// with their sizes. A load that is missed does no harm, since the launch passes such a value too.
bool integers_rewrite(Arena *arena, const PassKernel *kernel, const void *guards, PassEdits *edits,
                      Error *error);
