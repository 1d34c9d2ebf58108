// The compiler flags that a search may vary.
#pragma once

#include "compile/toolchain/compiler.h"
#include "compile/toolchain/flag_table.h"
#include "kernels/manifest/kernel.h"

// How NVRTC is given an option for its ptxas.
#define PTXAS_OPTIONS "--ptxas-options="

typedef struct {
    const char *name;
    Strings values; // in canonical spelling, without "default"
} FlagAxis;

typedef LIST(FlagAxis) FlagAxes;

// The flags to search for a kernel: its manifest's, else the default set. Leaves out what the
// compiler is too old for and, unless `relaxed`, what changes rounding. An unknown flag or value
// in the manifest is STATUS_BAD_INPUT, with file and line.
bool flags_for_kernel(Arena *arena, const Kernel *kernel, const Compiler *compiler, bool relaxed,
                      FlagAxes *axes, Error *error);

// Appends the NVRTC option for one setting of a flag, unless the value means "default".
// STATUS_BAD_INPUT, without a place, if the flag or the value is not allowed.
bool flag_spell(Arena *arena, const char *name, const char *value, Strings *options, Error *error);

// The table's row; NULL for any other name, such as an option that only a manifest adds.
const Flag *flag_find(const char *name);
