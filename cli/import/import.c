#include "cli/frame/output.h"
#include "cli/import/job.h"
#include "objectives/import/summary.h"
#include "objectives/shapes_json.h"

#include <stdio.h>

static const Option OPTIONS[] = {
    {"output", "OBJECTIVE", "Write the objective here, not to stdout", 'o'},
    {"op", "NAME", "gemm (the default), experts, grouped_gemm, attention or varlen_attention"},
    {"max-shapes", "N",
     "Keep at most N shapes and bands (default 64; 160 with ranges; 640 with --pad-to)"},
    PAD_TO_OPTION,
    {"points", .help = "Write no ranges; round many sizes up onto a grid instead"},
    {"grid", .help = "Like --points, and round even when the shapes are few"},
    {"tokens", "N,N,...", "Model: tokens in a step, or ranges such as 1..8192 (default 1,16,4096)"},
    {"tp", "N", "Model: GPUs that share each layer (default 1)"},
    {"ep", "N", "Model: GPUs that divide its experts, which --tp then leaves whole (default 1)"},
    {"skew", "N", "Model: the busiest expert gets about N times the mean (default 0, for even)"},
    {"target", "WHAT", "Model: server (the default) fuses QKV and gate/up; transformers does not"},
    {"pad-vocab", "N", "Model: round the vocabulary up to a multiple of N; vLLM and SGLang use 64"},
    {"dtype", "TYPE", "Model: replaces its type. Table: for rows without one"},
    PAGE_SIZE_OPTION,
    {"kv-dtype", "TYPE", "varlen_attention: e4m3 for a KV cache in that type"},
    MAX_BATCH_OPTION,
    STEP_OPTIONS,
    FORCE_OPTION,
};

static void warn_untaken(Arena *arena, const Operation *op, const Untakens *untaken) {
    Text list = {.arena = arena};
    for (size_t i = 0; i < untaken->count; i++)
        text_printf(&list, "\n  %s: %s", entry_describe(arena, op, untaken->items[i].entry),
                    untaken->items[i].reason);
    if (untaken->count > 0)
        output_warning("no built-in kernel takes %zu of the shapes; before a search, remove them "
                       "or name a kernel of your own:%s",
                       untaken->count, text_string(&list));
}

static void print_files(Arena *arena, const Import *import) {
    for (size_t i = 0; i < import->file_count; i++) {
        const ImportedFile *file = &import->files[i];
        fprintf(stderr, "%s\n", summary_file(arena, file));
        for (size_t j = 0; j < file->remarks.count; j++)
            output_warning("%s", summary_remark(arena, file, &file->remarks.items[j]));
    }
}

static cJSON *file_to_json(const ImportedFile *file) {
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "path", file->path);
    cJSON_AddStringToObject(json, "format", file->format);
    cJSON_AddStringToObject(json, "unit", file->unit);
    cJSON_AddNumberToObject(json, "count", file->count);
    cJSON *skipped = cJSON_AddArrayToObject(json, "skipped");
    cJSON *notes = cJSON_AddArrayToObject(json, "notes");
    for (size_t i = 0; i < file->remarks.count; i++) {
        const Remark *remark = &file->remarks.items[i];
        cJSON *item = cJSON_CreateObject();
        cJSON_AddStringToObject(item, "text", remark->text);
        if (remark->count > 0)
            cJSON_AddNumberToObject(item, "count", remark->count);
        if (remark->line > 0)
            cJSON_AddNumberToObject(item, "first_line", remark->line);
        cJSON_AddItemToArray(remark->skipped ? skipped : notes, item);
    }
    return json;
}

cJSON *import_json(const ImportJob *job) {
    const Import *import = &job->import;
    const Untakens *untaken = &job->untaken;
    const Operation *op = import->workload.op;
    cJSON *json = cJSON_CreateObject();
    cJSON_AddStringToObject(json, "op", op->name);
    cJSON_AddItemToObject(json, "shapes", workload_shapes_json(&import->workload));
    cJSON_AddNumberToObject(json, "distinct_shapes", (double)import->distinct);
    cJSON_AddBoolToObject(json, "on_grid", import->rounded);
    cJSON_AddNumberToObject(json, "covered_fraction_of_work", import->covered);
    cJSON_AddNumberToObject(json, "skipped_fraction_of_work", import->skipped);
    cJSON_AddNumberToObject(json, "skipped_calls_of_unknown_size", import->unsized);
    cJSON_AddBoolToObject(json, "has_calls_in_graphs", import->hidden);
    cJSON *list = cJSON_AddArrayToObject(json, "without_builtin");
    for (size_t i = 0; i < untaken->count; i++) {
        cJSON *item = entry_to_json(op, untaken->items[i].entry);
        cJSON_AddStringToObject(item, "reason", untaken->items[i].reason);
        cJSON_AddItemToArray(list, item);
    }
    cJSON *files = cJSON_AddArrayToObject(json, "files");
    for (size_t i = 0; i < import->file_count; i++)
        cJSON_AddItemToArray(files, file_to_json(&import->files[i]));
    return json;
}

static bool run(Arena *arena, const Args *args, Error *error) {
    const char *output = args_string(args, "output");
    ImportJob job = {arena, args};
    if (!import_read_options(&job, error) || (output && !import_check_output(&job, error)) ||
        !import_files(arena, &args->operands, &job.options, &job.import, error) ||
        !import_find_untaken(&job, error))
        return false;
    print_files(arena, &job.import);
    if (job.import.shortfall)
        output_warning("%s", job.import.shortfall);
    warn_untaken(arena, job.options.op, &job.untaken);
    if (output && !import_write(&job, error))
        return false;
    if (args->json)
        output_json(import_json(&job));
    else if (output)
        fprintf(output_file_messages(&job.file), "Wrote %s: %s\n", output,
                summary_coverage(arena, &job.import));
    else
        fputs(import_objective(&job), stdout);
    return true;
}

const Command IMPORT_COMMAND = {
    .name = "import",
    .summary = "Make an objective from logs, traces, tables or a model's config.json",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = SIZE_MAX,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl import config.json requests.csv --tp 2 -o objective.yaml",
    .run = run,
};
