#include "cli/print/capture.h"

#include "base/file.h"
#include "base/formats/number.h"
#include "cli/frame/command.h"
#include "cli/frame/output.h"
#include "cli/frame/user_program.h"

#include <stdlib.h>

static const Option OPTIONS[] = {
    {"output", "DIR", "The folder for the capture. Without a program, finish the one in it",
     .letter = 'o', .required = true},
    {"kernel", "NAME", "Capture only kernels of this name, in which * matches anything",
     .repeats = true},
    {"max-bytes", "SIZE", "The most that snapshots take on disk (default 10GB)"},
    {"max-shapes", "N", "The most shapes of one kernel that get a snapshot (default 16)"},
    {"no-configurations", NULL, "Compile no other configurations, warps or stages"},
    {"force", NULL, "Replace the capture that is in the folder"},
};

enum {
    MOST_SHAPES = 1024 // that the Python package lists for a kernel
};

// What python/tunectl/capture/settings.py reads.
static bool read_settings(Arena *arena, const Args *args, const char **settings, Error *error) {
    int64_t max_bytes = 10000000000;
    int64_t max_shapes = 16;
    const char *size = args_string(args, "max-bytes");
    if (size && !number_bytes(size, &max_bytes, error)) {
        error_prefix(error, "--max-bytes: ");
        return false;
    }
    if (!args_integer(args, "max-shapes", 1, MOST_SHAPES, &max_shapes, error))
        return false;
    JsonWriter writer = {.text.arena = arena};
    json_begin_object(&writer, NULL, JSON_LINE);
    json_put_string(&writer, "folder", path_absolute(arena, args_string(args, "output")));
    json_put_integer(&writer, "max_bytes", max_bytes);
    json_put_integer(&writer, "max_shapes", max_shapes);
    json_put_bool(&writer, "configurations", !args_given(args, "no-configurations"));
    const Strings *kernels = args_all(args, "kernel");
    json_begin_array(&writer, "kernels", JSON_LINE);
    for (size_t i = 0; i < kernels->count; i++)
        json_put_string(&writer, NULL, kernels->items[i]);
    json_end_array(&writer);
    json_end_object(&writer);
    *settings = text_string(&writer.text);
    return true;
}

static bool finish(CaptureFolder *folder, const Args *args, int wait_status, Error *error) {
    CaptureSummary summary = {0};
    if (!capture_folder_finish(folder, &summary, error))
        return false;
    bool outdated = summary.kernels.count == 0 &&
                    file_exists(path_join(folder->arena, folder->path, "capture.json"));
    if (!args->json)
        capture_print(folder, &summary, wait_status != 0);
    else if (!outdated)
        capture_print_json(folder, &summary);
    return !outdated ||
           FAIL(error, STATUS_FAILED, "%s still holds the earlier capture, since this one is empty",
                folder->path);
}

// For a program that never started.
static void abandon(CaptureFolder *folder) {
    CaptureSummary summary = {0};
    Error ignored = {0};
    capture_folder_finish(folder, &summary, &ignored);
    error_clear(&ignored);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    const char *path = args_string(args, "output");
    const char *settings = NULL;
    CaptureFolder folder = {0};
    if (!read_settings(arena, args, &settings, error))
        return false;
    if (args->operands.count == 0)
        return capture_folder_resume(&folder, arena, path, error) &&
               finish(&folder, args, 0, error);
    if (!capture_folder_begin(&folder, arena, path, args_given(args, "force"), error))
        return false;
    unsetenv("TUNECTL_OVERLAY"); // a capture is of the program's own kernels
    Strings environment = {0};
    PUSH(arena, &environment, arena_printf(arena, "TUNECTL_CAPTURE=%s", settings));
    int wait_status = 0;
    if (!user_program_run(arena, &args->operands, &environment, &wait_status, error)) {
        abandon(&folder);
        return false;
    }
    if (!finish(&folder, args, wait_status, error)) {
        if (wait_status == 0)
            return false;
        output_error(error, args->json);
        error_clear(error);
    }
    return user_program_exit(wait_status, error);
}

const Command CAPTURE_COMMAND = {
    .name = "capture",
    .summary = "Run a program, and record its Triton kernels as an objective",
    .operands = "-- PROGRAM...",
    .most_operands = SIZE_MAX,
    .program_operand = 1,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl capture -o traffic/ -- python serve.py",
    .run = run,
};
