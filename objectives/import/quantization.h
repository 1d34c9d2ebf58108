// Which of a checkpoint's linear layers are quantized, and how.
#pragma once

#include "objectives/import/module_names.h"

// A scheme is one of these, or the name of one that no GEMM of ours computes, such as "awq".
#define SCHEME_FP8 "fp8 weights by tensor with activations by tensor"
#define SCHEME_FP8_BLOCK "fp8 weights by 128x128 with activations by 1x128"
#define SCHEME_FP8_CHANNEL "fp8 weights by channel with activations by token"

// Starts as {0}, for a checkpoint without any, and needs quantization_free.
typedef struct {
    const Node *node;   // where it is described
    const char *scheme; // of the layers that no list names; NULL if they are not quantized
    ModuleNames ignored;
    ModuleNames listed; // with their schemes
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

// The GEMM's `dtype` for a scheme. If it has none, the result is false and `dtype` is plain e4m3.
bool quantization_dtype(const char *scheme, int64_t *dtype);

void quantization_free(Quantization *quantization);
