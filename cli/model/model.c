#include "cli/frame/gpu_option.h"
#include "cli/frame/output.h"
#include "cli/model/job.h"
#include "cli/search/job.h"

#include <string.h>

static const Option OPTIONS[] = {
    {"output", "DIR", "The folder for the objectives, the controls and the Python modules", 'o',
     .required = true},
    {"budget", "TIME", "Wall time for all searches together (default: what each would take alone)"},
    {"target", "WHAT",
     "server, as vLLM calls the layers, or transformers, which is the default without a trace"},
    {"tp", "N", "GPUs that share each layer (default 1)"},
    {"ep", "N", "GPUs that divide the experts, which --tp then leaves whole (default 1)"},
    {"op", "NAME", "Tune only one of gemm, attention and experts"},
    {"tokens", "N,N,...", "Without a trace: tokens in a step, or ranges (default 1..8192)"},
    {"max-model-len", "N",
     "Without a trace: the longest sequence (default: the model's, up to 8192)"},
    PAGE_SIZE_OPTION,
    {"kv-dtype", "TYPE", "For a server: e4m3 for a KV cache in that type"},
    {"dtype", "TYPE", "Replaces the model's type"},
    PAD_TO_OPTION,
    {"max-shapes", "N", "Keep at most N shapes and bands in each objective (default: all)"},
    {"max-batch", "N", "The most sequences that are served at once (default 256)"},
    STEP_OPTIONS,
    {"trials", "N", "Stop exploring after N trials for each objective"},
    SEED_OPTION,
    DEVICE_OPTION,
    CACHE_OPTION,
    {"force", NULL,
     "Search even fresh controls, and replace objectives and controls that would be refused"},
};

void model_say(const ModelJob *job, const char *format, ...) {
    FILE *stream = job->args->json ? stderr : stdout;
    va_list args;
    va_start(args, format);
    vfprintf(stream, format, args);
    va_end(args);
    fputc('\n', stream);
    fflush(stream);
}

// So that it cannot pass for an option.
static void append_path(Text *command, const char *path) {
    output_append_word(command, path[0] == '-' ? arena_printf(command->arena, "./%s", path) : path);
}

const char *model_command(Arena *arena, const Args *args) {
    Text command = {.arena = arena};
    text_printf(&command, "tunectl model");
    for (size_t i = 0; i < args->operands.count; i++)
        append_path(&command, args->operands.items[i]);
    text_printf(&command, " -o");
    append_path(&command, args_string(args, "output"));
    Strings words = model_lasting_words(arena, args);
    args_forward(arena, args, "seed device cache force", &words);
    text_printf(&command, "%s", output_words(arena, &words));
    return text_string(&command);
}

static cJSON *part_json(const ModelJob *job, const ModelPart *part) {
    cJSON *object = cJSON_CreateObject();
    output_add_optional(object, "left_out", part->left_out);
    if (part->left_out)
        return object;
    cJSON_AddStringToObject(object, "objective", part->objective);
    cJSON_AddStringToObject(object, "controls", part->controls);
    cJSON_AddBoolToObject(object, "searched", part->searched);
    cJSON_AddBoolToObject(object, "tuned", part->tuned != NULL);
    cJSON_AddItemToObject(object, "import", import_json(&part->import));
    cJSON_AddItemToObject(object, "launcher",
                          part->applied
                              ? apply_launcher_json(job->arena, part->applied, job->folder)
                              : cJSON_CreateNull());
    return object;
}

// There is one object, so it takes over the message of any error.
static void print_json(const ModelJob *job, Error *error) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddItemToObject(result, "report", model_report_json(job));
    cJSON_AddStringToObject(result, "config", job->config);
    output_add_optional(result, "trace", job->trace);
    cJSON_AddStringToObject(result, "target", job->target);
    for (Part i = 0; i < PART_COUNT; i++)
        cJSON_AddItemToObject(result, PART_NAMES[i], part_json(job, &job->parts[i]));
    Status status = error->status;
    if (status != STATUS_OK) {
        cJSON_AddStringToObject(result, "error", error->message);
        cJSON_AddNumberToObject(result, "exit_code", status);
        output_error(error, false);
        error_clear(error);
        error->status = status;
    }
    output_json(result);
}

// The searches would find these mistakes only after the objectives were written.
static bool check_search_options(const Args *args, Error *error) {
    double seconds = 0;
    int64_t number = 0;
    return args_duration(args, "budget", &seconds, error) &&
           args_integer(args, "trials", 1, INT32_MAX, &number, error) &&
           args_integer(args, "seed", 0, INT64_MAX, &number, error) &&
           args_integer(args, "device", 0, INT32_MAX, &number, error);
}

static bool run(Arena *arena, const Args *args, Error *error) {
    ModelJob job = {arena, args};
    if (!check_search_options(args, error) || !model_import(&job, error) ||
        !model_write_objectives(&job, error))
        return false;
    bool ok = model_tune(&job, error);
    if (args->json)
        print_json(&job, error);
    else if (!job.interrupted)
        model_print_report(&job);
    return ok;
}

const Command MODEL_COMMAND = {
    .name = "model",
    .summary = "Import, search and apply a checkpoint's GEMMs, attention and experts",
    .operands = "CHECKPOINT [TRACE]",
    .least_operands = 1,
    .most_operands = 2,
    .options = OPTIONS,
    .option_count = COUNT_OF(OPTIONS),
    .example = "tunectl model path/to/checkpoint -o tuned/ --budget 5m",
    .run = run,
};
