// An installed tunectl, and the quickstart's Makefile and CMake project on a tiny user kernel.
#include "base/file.h"
#include "tests/support/other_nvrtc.h"
#include "tests/support/project.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Installs into one folder and then moves it, as a package does. Returns PATH=..., for `env`.
static const char *install(void) {
    const char *build = arena_printf(ARENA, "BUILD=%s", build_path("."));
    assert_exit(RUN("env", "-C", source_path("."), build, "scripts/install.sh", "install",
                    path_absolute(ARENA, "staged")),
                0);
    assert_int_equal(rename("staged", "prefix"), 0);
    return arena_printf(ARENA, "PATH=%s:%s", path_absolute(ARENA, "prefix/bin"), getenv("PATH"));
}

static void the_man_page_and_the_completion_follow_the_tables(void **state) {
    (void)state;
    static const char COMPLETE[] = ". prefix/share/bash-completion/completions/tunectl\n"
                                   "COMP_WORDS=(tunectl \"$@\") COMP_CWORD=$#\n"
                                   "_tunectl; echo \"${COMPREPLY[@]}\"";
    install();
    const char *page = read_text("prefix/share/man/man1/tunectl.1");
    assert_contains(page, ".SS \\&tunectl apply CONTROLS... \\-o DIR [OPTIONS]\n");
    assert_contains(page, "\\-\\-\\&allow\\-stale\\fR\n\\&Forgive");
    assert_string_equal(RUN("bash", "-c", COMPLETE, "bash", "appl").out, "apply\n");
    assert_string_equal(RUN("bash", "-c", COMPLETE, "bash", "apply", "--allow-").out,
                        "--allow-stale --allow-replay\n");
    assert_string_equal(RUN("bash", "-c", COMPLETE, "bash", "apply", "con").out, "\n");

    assert_exit(RUN(source_path("scripts/install.sh"), "uninstall", "prefix"), 0);
    assert_string_equal(RUN("find", "prefix", "-type", "f").out, "");
}

// The example's build file, with controls for two GPU models.
static void write_project(const char *file) {
    // The make that runs the tests must not pass its options on.
    unsetenv("MAKEFLAGS");
    project_write("my app");
    edit_file("my app/objective.yaml", "name: tiny", "name: quickstart");
    edit_file("my app/kernel/tiny.yaml", "launch:", "include: [near, far]\nlaunch:");
    edit_file("my app/kernel/tiny.cuh", "0.0f", "START");
    edit_file("my app/kernel/tiny.cuh", "__device__", "#include <start.h>\n__device__");
    write_text("my app/kernel/near/unused.h", "");
    write_text("my app/kernel/v1/start.h", "#define START 0.0f\n");
    write_text("my app/kernel/v2/start.h", "#define START 1.0f\n");
    assert_exit(RUN("ln", "-s", "v1", "my app/kernel/far"), 0);
    Controls controls = project_tune("my app/objective.yaml", "my app/controls.json");
    controls.path = "my app/other.json";
    snprintf(controls.device.name, sizeof controls.device.name, "Other GPU");
    assert_ok(controls_write(&controls, NULL, ERROR));
    const char *example = "prefix/share/tunectl/examples/quickstart";
    copy_file(path_join(ARENA, example, file), path_join(ARENA, "my app", file));
    copy_file(path_join(ARENA, example, "main.c"), "my app/main.c");
    copy_file(path_join(ARENA, example, "gpu.h"), "my app/gpu.h");
}

static bool applies(const char *const *build) {
    return strstr(assert_exit(run_words(build), 0).out, "rebuilt to the code") != NULL;
}

static void assert_stops(const char *const *build) {
    assert_contains(assert_exit(run_words(build), 2).err, "is stale");
}

// None of these makes a file that was read newer than the launcher.
static void assert_follows_the_surroundings(const char *const *build) {
    copy_file("my app/kernel/v2/start.h", "my app/kernel/near/start.h");
    assert_stops(build);
    assert_int_equal(remove("my app/kernel/near/start.h"), 0);

    assert_exit(RUN("ln", "-sfn", "v2", "my app/kernel/far"), 0);
    assert_stops(build);
    assert_exit(RUN("ln", "-sfn", "v1", "my app/kernel/far"), 0);

    other_nvrtc_install("later");
    setenv("TUNECTL_CUDA", path_absolute(ARENA, "later"), 1);
    assert_stops(build);
    unsetenv("TUNECTL_CUDA");

    const char *out = assert_exit(run_words(build), 0).out;
    assert_contains(out, "quickstart.c is up to date");
    assert_true(!strstr(out, " -c -o ") && !strstr(out, "Building C object"));
}

static void assert_follows_the_header(const char *const *build, const char *source) {
    assert_true(applies(build));
    assert_contains(read_text(source), "\"Other GPU\"");
    assert_contains(read_text(source), "\"NVIDIA H100");
    assert_false(applies(build));
    assert_follows_the_surroundings(build);
    edit_file("my app/kernel/tiny.cuh", "return sum;", "return sum; // the same code");
    assert_true(applies(build));
    edit_file("my app/kernel/tiny.cuh", "return sum;", "return -sum;");
    for (int attempt = 0; attempt < 2; attempt++) {
        const char *cause = assert_exit(run_words(build), 2).err;
        assert_contains(cause, "is stale");
        assert_contains(cause, "tiny.cuh");
    }
}

static void make_follows_a_header_and_stops_at_stale_controls(void **state) {
    (void)state;
    const char *path = install();
    write_project("Makefile");
    assert_follows_the_header(WORDS("env", path, "make", "-C", "my app", "CFLAGS=-O0",
                                    "CONTROLS=controls.json other.json", "build/launcher.o"),
                              "my app/build/gen/quickstart.c");
}

static void cmake_follows_a_header_and_a_new_name_and_stops_at_stale_controls(void **state) {
    (void)state;
    const char *path = install();
    write_project("CMakeLists.txt");
    edit_file("my app/CMakeLists.txt", "CONTROLS controls.json",
              "CONTROLS controls.json other.json");
    assert_exit(RUN("env", path, "cmake", "-S", "my app", "-B", "out", "-G", "Unix Makefiles"), 0);
    const char *const *build = WORDS("cmake", "--build", "out", "--target", "launcher");
    assert_follows_the_header(build, "out/launcher.tunectl/quickstart.c");

    edit_file("my app/kernel/tiny.cuh", "return -sum;", "return sum;");
    edit_file("my app/objective.yaml", "name: quickstart", "name: renamed");
    assert_true(applies(build));
    assert_contains(RUN("nm", "out/liblauncher.a").out, "renamed_run");
}

// The code in the manual that starts with this line.
static const char *from_the_manual(const char *first_line) {
    const char *start = strstr(read_text(source_path("docs/shipping.md")), first_line);
    assert_non_null(start);
    return arena_copy(ARENA, start, (size_t)(strstr(start, "```") - start));
}

static void cmake_installs_the_python_module_beside_its_library(void **state) {
    (void)state;
    const char *path = install();
    unsetenv("MAKEFLAGS");
    project_write("my app");
    project_tune("my app/objective.yaml", "my app/h100.json");
    write_text("my app/CMakeLists.txt", from_the_manual("# CMakeLists.txt\n"));
    assert_exit(RUN("env", path, "cmake", "-S", "my app", "-B", "out", "-G", "Unix Makefiles"), 0);
    // The project's compiler builds the module's library, whatever $CC is by then.
    const char *const *build = WORDS("env", "CC=false", "cmake", "--build", "out");
    assert_true(applies(build));
    assert_false(applies(build));
    assert_exit(RUN("cmake", "--install", "out", "--prefix", "site"), 0);
    assert_string_equal(RUN("ls", "site/server").out, "libtiny.so\ntiny.py\n");
    assert_contains(RUN("nm", "-D", "site/server/libtiny.so").out, "T tiny_run_on_device");

    assert_int_equal(remove("out/linear.tunectl/libtiny.so"), 0);
    assert_true(applies(build));
    assert_true(file_has_content("out/linear.tunectl/libtiny.so"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_man_page_and_the_completion_follow_the_tables),
        TEST(make_follows_a_header_and_stops_at_stale_controls),
        TEST(cmake_follows_a_header_and_a_new_name_and_stops_at_stale_controls),
        TEST(cmake_installs_the_python_module_beside_its_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
