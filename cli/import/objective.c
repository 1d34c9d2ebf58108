#include "cli/import/job.h"

#include "base/file.h"
#include "cli/frame/output.h"
#include "objectives/import/summary.h"

static bool check_output(Arena *arena, const Args *args, OutputFile *file, Error *error) {
    const char *output = args_string(args, "output");
    for (size_t i = 0; i < args->operands.count; i++) {
        if (file_exists(output) && file_same(output, args->operands.items[i]))
            return FAIL(error, STATUS_BAD_INPUT, "%s: is also an input; write to another file",
                        output);
    }
    return output_file_check(arena, args, "output", additions_is_import, file, error);
}

static bool read_additions(Arena *arena, const OutputFile *file, Additions *additions,
                           Error *error) {
    if (!file->earlier || additions_read(arena, file->path, file->earlier, additions, error))
        return true;
    if (!file->force)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s\nMend the file, so that the keys that were added to it can be kept, or "
                    "replace it with --force.",
                    error->message);
    output_warning("no added keys are kept: %s", error->message);
    error_clear(error);
    return true;
}

bool import_check_output(ImportJob *job, Error *error) {
    return check_output(job->arena, job->args, &job->file, error) &&
           read_additions(job->arena, &job->file, &job->additions, error);
}

bool import_read_additions(ImportJob *job, Error *error) {
    const char *path = args_string(job->args, "output");
    const char *earlier = output_file_earlier(job->arena, path, additions_is_import);
    return !earlier || additions_read(job->arena, path, earlier, &job->additions, error);
}

const char *import_objective(const ImportJob *job) {
    const char *additions = job->additions.text;
    return summary_objective(job->arena, &job->import, additions ? additions : "");
}

static void print_additions(Arena *arena, const char *output, const Additions *additions) {
    Text keys = {.arena = arena};
    for (size_t i = 0; i < additions->keys.count; i++) {
        text_separate(&keys, ", ");
        text_printf(&keys, "%s", additions->keys.items[i]);
    }
    if (keys.size > 0)
        fprintf(stderr, "%s: kept %s\n", output, keys.data);
    for (size_t i = 0; i < additions->dropped.count; i++)
        output_warning("%s: %s is not kept, since the imported shapes have their own sizes", output,
                       additions->dropped.items[i]);
}

bool import_write(const ImportJob *job, Error *error) {
    const char *objective = import_objective(job);
    if (!output_file_write(&job->file, objective, error))
        return false;
    print_additions(job->arena, job->file.path, &job->additions);
    Strings replaced = additions_replaced(job->arena, &job->additions, job->options.op, objective);
    for (size_t i = 0; i < replaced.count; i++)
        output_warning("%s: %s", job->file.path, replaced.items[i]);
    return true;
}
