// Any bytes are either refused with a message, or give an objective that reads back the same.
#include "objectives/import/import.h"
#include "kernels/experts/experts.h"
#include "objectives/import/summary.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *memory_file(Arena *arena, Bytes content, int *fd) {
    *fd = memfd_create("input", 0);
    ssize_t wrote = write(*fd, content.data, content.size);
    assert(wrote == (ssize_t)content.size);
    return arena_printf(arena, "/proc/self/fd/%d", *fd);
}

static void check_objective(Arena *arena, const Import *import) {
    const char *text = summary_objective(arena, import, "");
    const Workload *workload = &import->workload;
    assert(import->covered > 0 && import->covered <= 1);
    int fd = -1;
    Error error = {0};
    Objective objective;
    const char *path = memory_file(arena, (Bytes){text, strlen(text)}, &fd);
    bool ok = objective_read(arena, path, NULL, &objective, &error);
    assert(ok && objective.workload.shapes.count == workload->shapes.count);
    for (size_t i = 0; i < workload->shapes.count; i++)
        assert(workload_find(&objective.workload, &workload->shapes.items[i].shape));
    close(fd);
}

// The size picks the options, so that the samples need no prefix.
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Error error = {0};
    int fd = -1;
    Strings paths = {0};
    PUSH(&arena, &paths, memory_file(&arena, (Bytes){data, size}, &fd));
    ImportOptions options = {OPERATIONS[size % 3 == 0], .max_shapes = size % 5 == 0 ? 2 : 0,
                             .points = size % 11 == 0, .tp = size % 7 == 0 ? 2 : 0,
                             .server = SERVER_DEFAULT};
    if (size % 3 == 1 && memmem(data, size, "experts", strlen("experts")))
        options.op = &EXPERTS;
    if (size % 13 == 0)
        padding_parse(&arena, "1,2,4,8..40:8", &options.padding, &error);
    if (memmem(data, size, "Tokens", strlen("Tokens")) ||
        memmem(data, size, "_length", strlen("_length")))
        PUSH(&arena, &paths, "tests/data/import/windowed.config.json");
    Import import;
    if (import_files(&arena, &paths, &options, &import, &error))
        check_objective(&arena, &import);
    else
        assert(error.status == STATUS_BAD_INPUT && *error.message != '\0');
    close(fd);
    error_clear(&error);
    arena_free(&arena);
    return 0;
}
