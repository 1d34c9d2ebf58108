// Which of a checkpoint's linear layers are quantized, and how.
#pragma once

#include "objectives/import/module_names.h"

// A scheme is this, or the name of one that no GEMM of ours computes, such as "awq" or "NVFP4".
#define SCHEME_FP8 "fp8"

// Starts as {0}, for a checkpoint without any, and needs quantization_free.
typedef struct {
    const Node *node;   // where it is described
    const char *scheme; // of the layers that no list names; NULL if they are not quantized
    ModuleNames ignored;
    ModuleNames listed; // with their schemes
    bool fine_scales;   // FP8 has more than one for each tensor
    bool kv_cache;      // it is quantized too
} Quantization;

// Looks in the whole configuration `root`, in the language model's part of it, and in the files
// that quantizers write beside it. Errors are STATUS_BAD_INPUT.
bool quantization_read(Arena *arena, const Node *root, const Node *config, size_t layers,
                       Quantization *quantization, Error *error);

// The scheme of the module that has these names within its layer, as in "mlp.up_proj"; NULL if it
// is not quantized. `layer` is -1 for a module outside the layers. An `exempt` one, such as a
// router, is quantized only where the checkpoint names it.
const char *quantization_scheme(const Quantization *quantization, int64_t layer,
                                const Strings *names, bool exempt);

void quantization_free(Quantization *quantization);
