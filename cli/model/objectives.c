#include "cli/model/job.h"

#include "base/file.h"
#include "cli/frame/output.h"
#include "cli/model/record.h"
#include "kernels/attention/attention.h"
#include "kernels/experts/experts.h"
#include "kernels/gemm/gemm.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/import/summary.h"

#include <string.h>
#include <strings.h>

const char *const PART_NAMES[PART_COUNT] = {"linear", "attention", "experts"};

// vLLM and SGLang pad the logits' weight to a multiple of this many rows.
#define SERVED_VOCAB_MULTIPLE "64"

static bool is_served(const ModelJob *job) {
    return strcasecmp(job->target, TARGET_NAMES[TARGET_SERVER]) == 0;
}

static const Operation *operation_of(const ModelJob *job, Part part) {
    if (part != PART_ATTENTION)
        return part == PART_LINEAR ? &GEMM : &EXPERTS;
    return is_served(job) ? &VARLEN_ATTENTION : &ATTENTION;
}

const char *model_path(Arena *arena, const char *folder, Part part, const char *extension) {
    return path_join(arena, folder, arena_printf(arena, "%s.%s", PART_NAMES[part], extension));
}

Strings model_lasting_words(Arena *arena, const Args *args) {
    Strings words = {0};
    args_forward(arena, args, "budget trials " MODEL_IMPORT_OPTIONS, &words);
    return words;
}

static bool find_inputs(ModelJob *job, Error *error) {
    const Strings *operands = &job->args->operands;
    job->folder = args_string(job->args, "output");
    job->config = operands->items[0];
    job->trace = operands->count > 1 ? operands->items[1] : NULL;
    if (!file_exists(job->config))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: cannot be found; name a checkpoint's folder, since nothing is downloaded",
                    job->config);
    if (file_is_folder(job->config)) {
        job->config = path_join(job->arena, job->config, "config.json");
        if (!file_exists(job->config))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: has no config.json; name the folder of a Hugging Face checkpoint",
                        operands->items[0]);
    }
    const char *const inputs[] = {job->config, job->trace};
    for (size_t i = 0; i < COUNT_OF(inputs) && inputs[i]; i++) {
        if (file_exists(inputs[i]) && !file_is_regular(inputs[i]))
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: must be a file, and not a folder or a pipe, since it is read more "
                        "than once",
                        inputs[i]);
    }
    job->target = args_string(job->args, "target");
    if (!job->target)
        job->target = TARGET_NAMES[job->trace ? TARGET_SERVER : TARGET_TRANSFORMERS];
    return true;
}

// Attention stays in 16 bits in a model whose weights are in FP8.
static bool names_fp8(const char *name) {
    int64_t dtype = 0;
    Error ignored = {0};
    bool known = name && field_parse(&GEMM.fields[GEMM_DTYPE], name, &dtype, &ignored);
    error_clear(&ignored);
    return known && dtype_input(dtype) == DTYPE_E4M3;
}

static Strings import_words(const ModelJob *job, Part part) {
    Arena *arena = job->arena;
    const Operation *op = operation_of(job, part);
    Strings words = {0};
    PUSH(arena, &words, arena_printf(arena, "--op=%s", op->name));
    PUSH(arena, &words, arena_printf(arena, "--output=%s", job->parts[part].objective));
    PUSH(arena, &words, arena_printf(arena, "--target=%s", job->target));
    if (part == PART_LINEAR && is_served(job))
        PUSH(arena, &words, "--pad-vocab=" SERVED_VOCAB_MULTIPLE);
    args_forward(arena, job->args, "force " MODEL_SHARED_OPTIONS, &words);
    if (job->trace || part == PART_ATTENTION)
        args_forward(arena, job->args, "max-batch", &words);
    args_forward(arena, job->args, part == PART_ATTENTION ? "page-size kv-dtype" : "ep", &words);
    if (op != &VARLEN_ATTENTION)
        args_forward(arena, job->args, "pad-to", &words);
    if (op != &VARLEN_ATTENTION || !names_fp8(args_string(job->args, "dtype")))
        args_forward(arena, job->args, "dtype", &words);
    PUSH(arena, &words, "--");
    PUSH(arena, &words, job->config);
    if (job->trace)
        PUSH(arena, &words, job->trace);
    return words;
}

// Every count that a step can have. The steps of a server that pads have only its sizes, up to the
// largest of them, but the lengths of prompts are not padded.
static void choose_tokens(Arena *arena, Part part, ImportOptions *options) {
    TokenRange rest = {1, options->server.step_tokens};
    for (size_t i = 0; part != PART_ATTENTION && i < options->padding.count; i++) {
        int64_t size = options->padding.items[i];
        PUSH(arena, &options->tokens, (TokenRange){size, size});
        rest.least = size + 1;
    }
    if (rest.least <= rest.most)
        PUSH(arena, &options->tokens, rest);
}

static bool read_options(ModelJob *job, Part part, Error *error) {
    Strings words = import_words(job, part);
    Args *args = NEW(job->arena, Args);
    ImportJob *import = &job->parts[part].import;
    *import = (ImportJob){job->arena, args};
    if (!args_parse_words(job->arena, &IMPORT_COMMAND, &words, args, error) ||
        !import_read_options(import, error))
        return false;
    ImportOptions *options = &import->options;
    if (options->max_shapes == 0)
        options->max_shapes = IMPORT_MAX_KEPT;
    if (!args_integer(job->args, "max-model-len", 1, RANGE_MAX_SIZE, &options->max_length, error))
        return false;
    if (job->trace)
        return options->max_length == 0 ||
               FAIL(error, STATUS_BAD_INPUT,
                    "--max-model-len: the request trace %s sets the lengths; give one or the other",
                    job->trace);
    if (args_given(args, "step-tokens") || args_given(args, "step-time") ||
        args_given(args, "token-rate"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--step-tokens, --step-time and --token-rate apply to a request trace; name "
                    "one, or give the sizes of steps with --tokens");
    options->has_server = false;
    options->decoding = part == PART_ATTENTION;
    bool chosen = options->tokens.count == 0;
    if (chosen)
        choose_tokens(job->arena, part, options);
    // Ranges cannot be padded. Those of decoding hold every padded batch anyway.
    if (chosen || options->decoding)
        options->padding = (Padding){0};
    return true;
}

// `import` takes any of its formats in any order.
static bool check_kinds(const ModelJob *job, const Import *import, Error *error) {
    if (job->trace && strcmp(import->files[1].unit, "request") != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: is not a request trace, but a %s; `tunectl import` takes that", job->trace,
                    import->files[1].format);
    return true;
}

static bool import_part(ModelJob *job, ModelPart *part, bool optional, Error *error) {
    ImportJob *import = &part->import;
    if (!import_files(job->arena, &import->args->operands, &import->options, &import->import,
                      error)) {
        if (!optional)
            return false;
        part->left_out = arena_strdup(job->arena, error->message);
        error_clear(error);
        return true;
    }
    if (!check_kinds(job, &import->import, error))
        return false;
    if (import->options.op == &ATTENTION && import->import.other_attention) {
        part->left_out = import->import.other_attention;
        return true;
    }
    if (!(job->read_only ? import_read_additions : import_check_output)(import, error))
        return false;
    if (strings_have(&import->additions.keys, "kernel")) // which may take what no built-in does
        return true;
    if (!import_find_untaken(import, error))
        return false;
    if (import->untaken.count > 0)
        part->left_out = arena_printf(job->arena, "no built-in kernel takes it: %s",
                                      import->untaken.items[0].reason);
    return true;
}

bool model_import(ModelJob *job, Error *error) {
    const char *name = args_string(job->args, "op");
    const Operation *only = NULL;
    if (name && !operation_find(name, &only, error)) {
        error_prefix(error, "--op: ");
        return false;
    }
    if (!find_inputs(job, error))
        return false;
    if (args_given(job->args, "kv-dtype") && operation_of(job, PART_ATTENTION) == &ATTENTION)
        return FAIL(error, STATUS_BAD_INPUT, "--kv-dtype applies to --target server");
    if (only == &ATTENTION)
        only = operation_of(job, PART_ATTENTION);
    if (only && only != &GEMM && only != operation_of(job, PART_ATTENTION) && only != &EXPERTS)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--op: must be gemm, attention or experts; for %s, run `tunectl import` and "
                    "`search`",
                    only->name);
    if (!import_require_model(job->config, error))
        return false;
    Text reasons = {.arena = job->arena};
    bool any = false;
    for (Part i = 0; i < PART_COUNT; i++) {
        ModelPart *part = &job->parts[i];
        part->objective = model_path(job->arena, job->folder, i, "yaml");
        part->controls = model_path(job->arena, job->folder, i, "json");
        // Once the files have given their GEMMs, a refusal can only concern the part.
        bool optional = i != PART_LINEAR && !only;
        part->unmentioned = i == PART_EXPERTS && only != &EXPERTS &&
                            !import_has_experts(&job->parts[PART_LINEAR].import.import);
        if (only && only != operation_of(job, i))
            part->left_out = arena_printf(job->arena, "--op is %s", name);
        else if (part->unmentioned)
            part->left_out = "the model has none";
        else if (!read_options(job, i, error) || !import_part(job, part, optional, error))
            return false;
        any |= !part->left_out;
        if (part->left_out && !part->unmentioned)
            text_printf(&reasons, "\n  %s: %s", PART_NAMES[i], part->left_out);
    }
    return any || FAIL(error, STATUS_BAD_INPUT, "%s: nothing can be tuned:%s", job->config,
                       text_string(&reasons));
}

bool model_left_to_experts(const ModelJob *job, const char *reason) {
    return !job->parts[PART_EXPERTS].left_out && text_same(reason, IMPORT_LEFT_TO_EXPERTS);
}

// The imports make many of the same remarks.
static void warn_once(Arena *arena, Strings *said, const char *warning) {
    if (!warning || strings_have(said, warning))
        return;
    PUSH(arena, said, warning);
    output_warning("%s", warning);
}

static void warn_of_import(const ModelJob *job, const Import *import, Strings *said) {
    Arena *arena = job->arena;
    for (size_t i = 0; i < import->file_count; i++) {
        const ImportedFile *file = &import->files[i];
        for (size_t j = 0; j < file->remarks.count; j++) {
            const Remark *remark = &file->remarks.items[j];
            if (!model_left_to_experts(job, remark->text))
                warn_once(arena, said, summary_remark(arena, file, remark));
        }
    }
    warn_once(arena, said, import->shortfall);
}

// Work that the experts' objective has is not missing from the linear layers'.
static const char *coverage(const ModelJob *job, Import import) {
    bool elsewhere = import.skipped > 0;
    for (size_t i = 0; i < import.file_count; i++) {
        for (size_t j = 0; j < import.files[i].remarks.count; j++) {
            const Remark *remark = &import.files[i].remarks.items[j];
            elsewhere &= !remark->skipped || model_left_to_experts(job, remark->text);
        }
    }
    if (elsewhere) {
        import.covered /= 1 - import.skipped;
        import.skipped = 0;
    }
    return summary_coverage(job->arena, &import);
}

bool model_write_objectives(const ModelJob *job, Error *error) {
    if (!record_write(job, error))
        return false;
    Strings said = {0};
    for (Part i = 0; i < PART_COUNT; i++) {
        const ModelPart *part = &job->parts[i];
        if (part->left_out) {
            if (!part->unmentioned)
                model_say(job, "Left out %s: %s", PART_NAMES[i], part->left_out);
            if (file_exists(part->objective))
                output_warning("%s and its controls and module are no longer kept up to date",
                               part->objective);
            continue;
        }
        warn_of_import(job, &part->import.import, &said);
        if (!import_write(&part->import, error))
            return false;
        model_say(job, "Wrote %s: %s", part->objective, coverage(job, part->import.import));
    }
    return true;
}
