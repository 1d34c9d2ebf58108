// Generates launchers from made-up controls, compiles them, and loads them into the test.
#pragma once

#include "controls/launcher/generate.h"
#include "tests/launcher/driver.h"

// The arguments of every made-up kernel.
enum {
    ARGUMENT_ID,
    ARGUMENT_M,
    ARGUMENT_SMS,
    ARGUMENT_D,
    ARGUMENT_A,
    ARGUMENT_B, // a tensor map if the variant has `map`
    ARGUMENT_SCRATCH,
};

typedef struct {
    int64_t id;
    const char *code; // the text that stands for its cubin; NULL for "code"
    int64_t align;    // of its operands; 0 for any
    int64_t multiple; // of which m must be one; 0 for any
    int64_t scratch;  // bytes of workspace for each m
    int64_t cluster;  // its blocks; 0 for none
    bool id_is_field; // the kernel is passed that field of the shape
    bool map;         // of m rows of 128 bytes
    bool scales;      // it is passed them, last
    bool tuned_only;
} MadeVariant;

typedef struct {
    Controls controls;
    LIST(LauncherVariant) variants;
} MadeModel;

MadeModel *made_model(const char *gpu, const char *arch);
void made_variant(MadeModel *model, MadeVariant variant);

// Gives a shape, as shape_parse reads it, to the model's last variant.
void made_shape(MadeModel *model, const char *shape);

// Writes NAME.h and NAME.c to the current folder. `models` ends with NULL.
Generated made_generate(const char *name, MadeModel *const *models);

// Runs the compiler that $CC names, or with `cpp` $CXX, strictly and with the CUDA headers.
void made_compile(bool cpp, const char *const *words);

// Writes the libcuda.so.1 on which generated Python modules run.
void made_python_driver(void);

// The generated struct for GEMM, as callers that were compiled earlier know it.
typedef struct {
    size_t size;
    uint64_t workspace;
    size_t workspace_size;
    int64_t m, n, k, batch;
    int dtype, layout, epilogue;
    uint64_t a, b, d, bias, scale_a, scale_b;
} GemmArgs;

enum {
    GEMM_OK,
    GEMM_UNSUPPORTED,
    GEMM_INVALID_ARGUMENT,
    GEMM_NOT_INITIALIZED,
    GEMM_CUDA_ERROR,
};

typedef struct {
    unsigned (*init)(void);
    unsigned (*workspace_size)(const GemmArgs *, size_t *);
    unsigned (*run)(const GemmArgs *, CUstream);
    unsigned (*expects_win)(const GemmArgs *, int *);
    const char *(*status_string)(unsigned);
    CUresult (*last_cuda_error)(void);
} Loaded;

// Generates, compiles with the option `optimize`, loads, and resets the driver.
Loaded made_load(const char *optimize, MadeModel *const *models);

// The same for a gemm.c that `apply` has written to the current folder.
Loaded made_load_applied(const char *optimize);

// The same, once in a program, for a launcher "op" with C source that defines the function `call`.
// Its address is written to `*call`.
void made_load_caller(MadeModel *model, const char *source, void *call);

#define MODELS(...) ((MadeModel *const[]){__VA_ARGS__, NULL})

// n = k = 64, with well-aligned operands and no workspace.
GemmArgs made_args(int64_t m);
