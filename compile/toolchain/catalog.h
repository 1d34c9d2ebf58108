// Compilers by version. What these functions give lasts as long as the process. A compiler that is
// not installed is STATUS_MISSING, with the command that installs it.
#pragma once

#include "compile/toolchain/compiler.h"
#include "kernels/manifest/kernel.h"

typedef LIST(Compiler) Compilers;

enum {
    RELEASE_OF_ACF = 1303,
    RELEASE_OF_TILE = 1303
};

// All that are installed and work.
Compilers catalog_list(Tool tool);

// The newest whose version is `version` or starts with it and a dot. NULL asks for the default: the
// toolkit's ptxas, or else the first that is found, and the newest tileiras.
bool catalog_find(Tool tool, const char *version, Compiler *compiler, Error *error);

// The same, but the paths in the kernel's compiler list come first.
bool catalog_find_for(const Kernel *kernel, Tool tool, const char *version, Compiler *compiler,
                      Error *error);

// The newest of all, which must be of this compiler_release or later.
bool catalog_newest(Tool tool, int release, Compiler *compiler, Error *error);

bool catalog_resolve(const CompilerSpec *spec, Compiler *compiler, Error *error);

// Where this machine has the very compiler that a record describes; NULL if it does not.
const char *catalog_path_of(Tool tool, const Compiler *recorded);

// All that this process has been given.
CompilerAnswers catalog_answers(void);

// The tool that makes the cubin, where that is not left to NVRTC or nvcc.
Tool catalog_assembler(Language language);

// "13.3" for 13.3.27.
const char *catalog_release_text(Arena *arena, const Compiler *compiler);
