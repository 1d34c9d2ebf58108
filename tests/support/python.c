#include "tests/support/python.h"

#include "base/file.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>

const char *python_interpreter(void) {
    const char *given = getenv("PYTHON");
    return given ? given : "python3";
}

void python_require(const char *module) {
    static const char FIND[] = "import importlib.util, sys\n"
                               "sys.exit(not importlib.util.find_spec(sys.argv[1]))";
    if (RUN("env", python_interpreter(), "-c", FIND, module).status != 0)
        skip();
}

static const char *here_first(const char *variable) {
    const char *others = getenv(variable);
    return arena_printf(ARENA, "%s=%s%s%s", variable, path_absolute(ARENA, "."), others ? ":" : "",
                        others ? others : "");
}

void python_run(const char *script, const char *argument) {
    const char *path = path_join(ARENA, source_path("tests/python"), script);
    const char *cache =
        arena_printf(ARENA, "TORCHINDUCTOR_CACHE_DIR=%s", path_absolute(ARENA, "inductor"));
    // Triton takes $CC for the name of a program, and make may have put options in it.
    Run run = RUN("env", "-u", "CC", here_first("PYTHONPATH"), here_first("LD_LIBRARY_PATH"), cache,
                  python_interpreter(), path, argument);
    fputs(assert_exit(run, 0).err, stdout); // print_message would cut it short
}

void python_tune(const char *objective, const char *trials) {
    write_text("objective.yaml", objective);
    assert_exit(TUNECTL("search", "objective.yaml", "-o", "c.json", "--force", "--trials", trials),
                0);
    assert_exit(TUNECTL("apply", "c.json", "-o", ".", "--python"), 0);
}

void python_patch_model(const char *program, const char *argument) {
    copy_file(source_path("tests/data/import/patched.config.json"), "config.json");
    assert_exit(RUN(program, "model", ".", "-o", ".", "--tokens=16", "--max-batch=2", "--trials=1"),
                0);
    python_run("patched_model.py", argument);
}
