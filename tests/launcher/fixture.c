#include "tests/launcher/fixture.h"

#include "base/file.h"
#include "base/process/library.h"
#include "kernels/gemm/gemm.h"
#include "kernels/runtime/resolve.h"
#include "kernels/shape.h"
#include "tests/support/support.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SHAPES = 256
};

static void add_step(Words *plan, int64_t kind, const int64_t *words, size_t count) {
    PUSH(ARENA, plan, kind);
    PUSH(ARENA, plan, (int64_t)count);
    for (size_t i = 0; i < count; i++)
        PUSH(ARENA, plan, words[i]);
}

#define STEP(plan, kind, ...)                                                                      \
    add_step(plan, kind, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))
#define NUMBER(value) TC_OP_CONSTANT, (value)
#define ALONG_X(size) NUMBER(size), NUMBER(1), NUMBER(1)
#define FIELD_M TC_OP_FIELD, GEMM_M

static Plan make_plan(const MadeVariant *variant) {
    Words plan = {0};
    if (variant->align)
        STEP(&plan, TC_STEP_ALIGN, NUMBER(variant->align));
    if (variant->multiple)
        STEP(&plan, TC_STEP_REQUIRE, FIELD_M, NUMBER(variant->multiple), TC_OP_REMAINDER,
             TC_OP_NOT);
    STEP(&plan, TC_STEP_BUFFER, FIELD_M, NUMBER(variant->scratch), TC_OP_MULTIPLY);
    int64_t blocks = variant->cluster ? variant->cluster : 1;
    STEP(&plan, TC_STEP_LAUNCH, ALONG_X(blocks), ALONG_X(1), ALONG_X(blocks), NUMBER(0));
    STEP(&plan, TC_STEP_I64, variant->id_is_field ? TC_OP_FIELD : TC_OP_CONSTANT, variant->id);
    STEP(&plan, TC_STEP_I32, FIELD_M);
    STEP(&plan, TC_STEP_I64, TC_OP_SMS);
    STEP(&plan, TC_STEP_POINTER, NUMBER(GEMM_D));
    STEP(&plan, TC_STEP_POINTER, NUMBER(GEMM_A));
    if (variant->map)
        STEP(&plan, TC_STEP_MAP, FIELD_M, NUMBER(128), TC_OP_MULTIPLY, NUMBER(TC_TYPE_BF16),
             NUMBER(GEMM_B), NUMBER(0), NUMBER(0), NUMBER(2), NUMBER(64), FIELD_M, NUMBER(64),
             NUMBER(1));
    else
        STEP(&plan, TC_STEP_POINTER, NUMBER(GEMM_B));
    STEP(&plan, TC_STEP_POINTER, NUMBER(TC_FIRST_BUFFER));
    for (int64_t scale = GEMM_SCALE_A; variant->scales && scale <= GEMM_SCALE_B; scale++)
        STEP(&plan, TC_STEP_POINTER, NUMBER(scale), NUMBER(sizeof(float)));
    return (Plan){plan.items, plan.count};
}

MadeModel *made_model(const char *gpu, const char *arch) {
    MadeModel *model = NEW(ARENA, MadeModel);
    Controls *controls = &model->controls;
    *controls = (Controls){
        .path = gpu, .format_1 = true, .revision = 1, .complete = true, .workload.op = &GEMM};
    controls->dispatch = NEW_ARRAY(ARENA, Dispatch, MOST_SHAPES);
    assert_ok(device_typical(arch, &controls->device, ERROR));
    assert_true(strlen(gpu) < sizeof controls->device.name);
    memcpy(controls->device.name, gpu, strlen(gpu) + 1);
    PUSH(ARENA, &controls->kernels, (KernelRecord){.name = "made"});
    return model;
}

void made_variant(MadeModel *model, MadeVariant variant) {
    const char *code = variant.code ? variant.code : "code";
    Program program = {
        .cubin = {code, strlen(code) + 1},
        .code = digest_of(code, strlen(code)),
        .plan = make_plan(&variant),
    };
    PUSH(ARENA, &program.entries, "entry");
    PUSH(ARENA, &model->variants, (LauncherVariant){program, 1, 1024});
    PUSH(ARENA, &model->controls.variants,
         (Variant){.params = "", .flags = "", .tuned_only = variant.tuned_only});
}

void made_shape(MadeModel *model, const char *shape) {
    Controls *controls = &model->controls;
    WeightedShape weighted = {.weight = 1};
    assert_ok(shape_parse(controls->workload.op, shape, &weighted.shape, ERROR));
    assert_true(controls->workload.shapes.count < MOST_SHAPES);
    controls->dispatch[controls->workload.shapes.count].variant = controls->variants.count - 1;
    PUSH(ARENA, &controls->workload.shapes, weighted);
}

Generated made_generate(const char *name, MadeModel *const *models) {
    Launcher launcher = {.name = name};
    for (; *models; models++) {
        LauncherModel model = {&(*models)->controls, (*models)->variants.items};
        assert_ok(launcher_add(ARENA, &launcher, model, ERROR));
    }
    Generated generated = launcher_generate(ARENA, &launcher);
    assert_ok(file_write(generated.header.name, generated.header.content, ERROR));
    assert_ok(file_write(generated.source.name, generated.source.content, ERROR));
    return generated;
}

static const char *cuda_headers(void) {
    Strings roots = library_roots(ARENA);
    PUSH(ARENA, &roots, build_path("cuda"));
    for (size_t i = 0; i < roots.count; i++) {
        if (file_exists(path_join(ARENA, roots.items[i], "include/cuda.h")))
            return path_join(ARENA, roots.items[i], "include");
    }
    fail_msg("there is no cuda.h; set CUDA_HOME");
    return NULL;
}

void made_compile(bool cpp, const char *const *words) {
    const char *setting = getenv(cpp ? "CXX" : "CC");
    char *rest = arena_printf(ARENA, "%s -Wall -Wextra -Wshadow -Wconversion -pedantic -Werror",
                              setting ? setting : (cpp ? "c++" : "cc"));
    Strings command = {0};
    for (const char *word = strsep(&rest, " "); word; word = strsep(&rest, " "))
        PUSH(ARENA, &command, word);
#ifdef __SANITIZE_ADDRESS__
    PUSH(ARENA, &command, "-fsanitize=address,undefined");
    PUSH(ARENA, &command, "-fno-sanitize-recover=all");
#endif
    const char *include = arena_printf(ARENA, "-I%s", cuda_headers());
    PUSH(ARENA, &command, include);
    for (; *words; words++)
        PUSH(ARENA, &command, *words);
    PUSH(ARENA, &command, NULL);
    assert_exit(run_words(command.items), 0);
}

void made_python_driver(void) {
    // The interpreter has no sanitizer's runtime.
    made_compile(false,
                 WORDS("-fno-sanitize=all", "-shared", "-fPIC", "-I", source_path("."),
                       source_path("tests/launcher/driver.c"), source_path("tests/python/driver.c"),
                       "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so.1"));
}

Loaded made_load_applied(const char *optimize) {
    static const Symbol SYMBOLS[] = {
        {"gemm_init", offsetof(Loaded, init)},
        {"gemm_workspace_size", offsetof(Loaded, workspace_size)},
        {"gemm_run", offsetof(Loaded, run)},
        {"gemm_expects_win", offsetof(Loaded, expects_win)},
        {"gemm_status_string", offsetof(Loaded, status_string)},
        {"gemm_last_cuda_error", offsetof(Loaded, last_cuda_error)},
    };
    // A library is never closed, so each needs a name of its own.
    static unsigned count;
    const char *path = arena_printf(ARENA, "./gemm%u.so", count++);
    made_compile(false, WORDS("-std=c99", optimize, "-shared", "-fPIC", "gemm.c", "-o", path));
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        fail_msg("%s", dlerror());
    Loaded loaded = {0};
    assert_null(library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), &loaded));
    driver_reset();
    return loaded;
}

Loaded made_load(const char *optimize, MadeModel *const *models) {
    made_generate("gemm", models);
    return made_load_applied(optimize);
}

void made_load_caller(MadeModel *model, const char *source, void *call) {
    static const Symbol SYMBOLS[] = {{"call", 0}};
    made_generate("op", MODELS(model));
    write_text("caller.c", source);
    made_compile(true, WORDS("-std=c++11", "-fsyntax-only", "-x", "c++", "op.c"));
    made_compile(false, WORDS("-std=c99", "-shared", "-fPIC", "op.c", "caller.c", "-o", "op.so"));
    void *library = dlopen("./op.so", RTLD_NOW);
    assert_non_null(library);
    assert_null(library_bind(library, SYMBOLS, COUNT_OF(SYMBOLS), call));
    driver_reset();
}

GemmArgs made_args(int64_t m) {
    return (GemmArgs){
        .size = sizeof(GemmArgs), .m = m, .n = 64, .k = 64, .a = 0xa000, .b = 0xb000, .d = 0xd000};
}
