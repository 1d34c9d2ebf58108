#include "tests/support/ptx_samples.h"

#include "compile/ptx/reader.h"
#include "compile/reassemble.h"
#include "compile/toolchain/catalog.h"
#include "tests/support/support.h"

const char *sample_wrap(const char *before, const char *directives, const char *body) {
    return arena_printf(
        ARENA,
        ".version 8.0 .target sm_90a .address_size 64 %s .entry k(" SAMPLE_PARAMETERS
        ") %s { .reg .b16 %%h<10>; .reg .b32 %%r<10>; .reg .b64 %%rd<10>; "
        ".reg .f32 %%f<10>; .reg .pred %%p<10>;\n%s\n}\n",
        before, directives, body);
}

const char *sample_read(const char *name) {
    return read_text(source_path(arena_printf(ARENA, "tests/data/%s", name)));
}

PtxModule sample_module(const char *ptx) {
    PtxModule module;
    assert_ok(ptx_read(ARENA, "k.ptx", ptx, &module, ERROR));
    return module;
}

static const char *last_entry(const PtxModule *module) {
    Strings symbols = pass_kernel_symbols(ARENA, module);
    return symbols.items[symbols.count - 1];
}

PassKernel sample_kernel(const char *ptx, int release) {
    PtxModule *module = NEW(ARENA, PtxModule);
    *module = sample_module(ptx);
    PassKernel kernel;
    assert_ok(
        pass_kernel_make(ARENA, module, last_entry(module), &(PassFacts){release}, &kernel, ERROR));
    return kernel;
}

bool sample_apply(const PassKernel *kernel, const char *choice, PassResult *result) {
    PassChoice parsed;
    assert_ok(pass_parse(ARENA, choice, &parsed, ERROR));
    return pass_apply(ARENA, kernel, &parsed, result, ERROR);
}

PassResult sample_rewrite(const char *ptx, const char *choice) {
    PassKernel kernel = sample_kernel(ptx, 1305);
    PassResult result;
    assert_ok(sample_apply(&kernel, choice, &result));
    return result;
}

Compiler sample_ptxas(void) {
    Compiler ptxas;
    if (!catalog_find(TOOL_PTXAS, NULL, &ptxas, ERROR))
        skip();
    return ptxas;
}

Build sample_assemble(const char *ptx) {
    PtxModule module = sample_module(ptx);
    CompileJob job = {.source = "k.ptx",
                      .arch = module.target,
                      .language = LANGUAGE_PTX,
                      .assembler = sample_ptxas()};
    Translation input = {ptx};
    PUSH(ARENA, &input.symbols, last_entry(&module));
    Build build;
    assert_ok(reassemble(ARENA, &job, &input, &build, ERROR));
    if (build.outcome != OUTCOME_OK)
        fail_msg("%s\n%s", build.log, ptx);
    return build;
}
