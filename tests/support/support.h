// What every test needs: cmocka, an arena, a scratch folder, and running programs.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/text.h"

#include <sys/types.h>

// Both are emptied after each test.
extern Arena *const ARENA;
extern Error *const ERROR;

// A row for cmocka_run_group_tests. The test starts in a new, empty folder, with $TUNECTL_CACHE in
// it.
#define TEST(function) cmocka_unit_test_setup_teardown(function, test_setup, test_teardown)
int test_setup(void **state);
int test_teardown(void **state);

// An absolute path for a file of the source tree, or of the build folder.
const char *source_path(const char *path);
const char *build_path(const char *path);

// These create missing folders, and fail the test if they cannot do their job.
void write_text(const char *path, const char *text);
const char *read_text(const char *path);
void copy_file(const char *from, const char *to);

// Replaces the first `old` in the file, which must have one.
void edit_file(const char *path, const char *old, const char *replacement);

typedef struct {
    int status; // the exit code, or 128 plus the signal
    const char *out;
    const char *err;
} Run;

// `words` ends with NULL. No shell is involved. The program is killed if the test dies first, as on
// a time-out.
Run run_words(const char *const *words);
pid_t run_start(const char *const *words);
Run run_finish(pid_t pid);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) run_words(WORDS(__VA_ARGS__))
#define TUNECTL(...) RUN(build_path("tunectl"), __VA_ARGS__)

// Fail with the error's message, the whole text, or the program's output.
#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
#define assert_exit(run, status) check_exit(run, status, __FILE__, __LINE__)

// The objective's defaults for Hopper compile without a spill or a serialised wgmma.
Run assert_lints_clean(const char *objective);

// The call fails, leaving ERROR with this status and a message that holds `part`.
#define assert_fails(call, status, part) check_fails(call, status, part, __FILE__, __LINE__)

void check_ok(bool ok, const char *file, int line);
void check_contains(const char *text, const char *part, const char *file, int line);
Run check_exit(Run run, int status, const char *file, int line);
void check_fails(bool ok, Status status, const char *part, const char *file, int line);
