#include "objectives/import/import.h"

#include "base/file.h"
#include "base/formats/conflict.h"
#include "kernels/experts/experts.h"
#include "kernels/file_kind.h"
#include "kernels/grouped_gemm/grouped_gemm.h"
#include "kernels/varlen_attention/varlen_attention.h"
#include "objectives/import/binning.h"
#include "objectives/import/model.h"
#include "objectives/import/summary.h"

#include <string.h>

// The first that recognises a file reads it. A log comes first, since a program may print anything
// around its lines. A Bailian trace has all the keys of a Mooncake trace.
static const Importer *const IMPORTERS[] = {
    &CUBLASLT_IMPORTER, &PROFILER_IMPORTER, &BAILIAN_IMPORTER,
    &MOONCAKE_IMPORTER, &MODEL_IMPORTER,    &TUNABLEOP_IMPORTER,
    &AZURE_IMPORTER,    &BURSTGPT_IMPORTER, &TABLE_IMPORTER,
};

// A family with more sizes than these becomes ranges. A table's are more likely to have been
// chosen.
enum {
    FEW_RECORDED_SIZES = 16,
    FEW_LISTED_SIZES = 64,
};

// The last file with each kind of content; NULL where there is none.
typedef struct {
    const ImportedFile *holding[HOLDS_COUNT];
} Seen;

const char *import_format(size_t index) {
    return index < COUNT_OF(IMPORTERS) ? IMPORTERS[index]->format : NULL;
}

bool import_is_routed(const Operation *op) {
    return op == &EXPERTS || op == &GROUPED_GEMM;
}

static const Importer *find_importer(const char *head) {
    for (size_t i = 0; i < COUNT_OF(IMPORTERS); i++) {
        if (IMPORTERS[i]->recognises(head))
            return IMPORTERS[i];
    }
    return NULL;
}

bool import_require_model(const char *path, Error *error) {
    Stream *stream = NULL;
    if (!stream_open(path, &stream, error))
        return false;
    const Importer *importer = find_importer(stream_head(stream));
    stream_close(stream);
    return !importer || importer->content == HOLDS_MODEL ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s: is a %s; name the checkpoint's folder or its config.json first", path,
                importer->format);
}

static bool explain_unknown(const ImportContext *context, const char *head) {
    if (head[strspn(head, " \t\n")] == '\0')
        return IMPORTER_FAIL(context, "is empty");
    Text formats = {.arena = context->scratch};
    for (size_t i = 0; i < COUNT_OF(IMPORTERS); i++)
        text_printf(&formats, "\n  %s: %s", IMPORTERS[i]->format, IMPORTERS[i]->sign);
    const char *json = strchr(head, '{');
    if (json && find_importer(json))
        return IMPORTER_FAIL(context,
                             "text stands before the JSON; remove any comment or code fence");
    return IMPORTER_FAIL(
        context, "not a format that can be imported; its first MiB has none of these signs:%s",
        text_string(&formats));
}

static bool read_file(ImportContext *context, Seen *seen) {
    ImportedFile *file = context->file;
    Stream *stream = NULL;
    if (file_is_folder(file->path))
        return IMPORTER_FAIL(
            context, "cannot read a folder; name a file, such as a checkpoint's config.json");
    if (!stream_open(file->path, &stream, context->error))
        return false;
    Arena scratch = {0};
    const char *head = stream_head(stream);
    const Importer *importer = find_importer(head);
    bool ok = (!conflict_is_whole(head) || conflict_check(file->path, 1, head, context->error)) &&
              (importer || explain_unknown(context, head));
    if (ok && importer) {
        file->format = importer->format;
        file->unit = importer->content == HOLDS_REQUESTS ? "request" : "call";
        seen->holding[importer->content] = file;
        ok = importer->read(&scratch, stream, context);
    }
    arena_free(&scratch);
    stream_close(stream);
    context->line = 0;
    return ok || file_kind_explain(file->path, FILE_IMPORTED, context->error);
}

// An option that no file has a use for would otherwise seem to have been applied.
static bool check_combination(const ImportOptions *options, const Seen *seen, Error *error) {
    const ImportedFile *model = seen->holding[HOLDS_MODEL];
    const ImportedFile *requests = seen->holding[HOLDS_REQUESTS];
    if (requests && !model)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: a request trace has lengths but no shapes; name the model's config.json "
                    "beside it",
                    requests->path);
    if (requests && options->tokens.count > 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--tokens: the request trace %s sets the tokens; give one or the other",
                    requests->path);
    if (!model && (options->tokens.count > 0 || options->tp > 0))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--tokens and --tp apply to a model's config.json, and no file is one");
    if (!model && (options->ep > 0 || options->skew > 0))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--ep and --skew apply to a model's config.json, and no file is one");
    if (!model && options->vocab_multiple > 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--pad-vocab applies to a model's config.json, and no file is one");
    if (!model && (options->has_target || options->has_cache))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--target, --page-size and --kv-dtype apply to a model's config.json, and no "
                    "file is one");
    if (!model && !seen->holding[HOLDS_SHAPES] && options->has_dtype)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--dtype applies to a model's config.json or a table of shapes, and no file is "
                    "one");
    if (!requests && options->has_server)
        return FAIL(error, STATUS_BAD_INPUT,
                    "--max-batch, --step-tokens, --step-time and --token-rate apply to a request "
                    "trace, and no file is one");
    return true;
}

static bool add_models(ImportContext *context, const Seen *seen) {
    for (size_t i = 0; i < context->models.count; i++) {
        const Model *model = context->models.items[i];
        context->file = model->file;
        bool ok = seen->holding[HOLDS_REQUESTS] ? model_add_traffic(model, context)
                                                : model_add_tokens(model, context);
        if (!ok)
            return false;
    }
    return true;
}

static bool explain_no_calls(const ImportContext *context, const Import *import) {
    Text text = {.arena = context->scratch};
    for (size_t i = 0; i < import->file_count; i++) {
        const ImportedFile *file = &import->files[i];
        text_printf(&text, "\n  %s", summary_file(context->scratch, file));
        for (size_t j = 0; j < file->remarks.count; j++)
            text_printf(&text, "\n  %s",
                        summary_remark(context->scratch, file, &file->remarks.items[j]));
    }
    return FAIL(context->error, STATUS_BAD_INPUT, "no %s calls to import:%s",
                context->options->op->name, text_string(&text));
}

static size_t few_sizes(const Seen *seen) {
    if (seen->holding[HOLDS_REQUESTS])
        return 0;
    if (seen->holding[HOLDS_CALLS])
        return FEW_RECORDED_SIZES;
    return seen->holding[HOLDS_SHAPES] ? FEW_LISTED_SIZES : SIZE_MAX;
}

static size_t max_shapes(const ImportOptions *options, size_t usual) {
    if (options->max_shapes > 0)
        return (size_t)options->max_shapes;
    return options->padding.count > 0 ? IMPORT_KEPT_PADDED : usual;
}

static bool choose_shapes(ImportContext *context, const Seen *seen, Import *import) {
    const ImportOptions *options = context->options;
    bool requests = seen->holding[HOLDS_REQUESTS] != NULL;
    Binning binning = {few_sizes(seen), .on_grid = requests && options->op == &ATTENTION,
                       .max_shapes = max_shapes(options, IMPORT_KEPT_RANGES)};
    bool mixed = requests && options->op == &VARLEN_ATTENTION; // each bin has a mix of its own
    if (!options->points && !options->grid && !mixed &&
        binning_finish(context->arena, &context->calls, &binning, import))
        return true;
    return calls_finish(context->arena, &context->calls, max_shapes(options, IMPORT_KEPT_POINTS),
                        options->grid || requests, import, context->error);
}

static bool read_files(ImportContext *context, Import *import) {
    const ImportOptions *options = context->options;
    Seen seen = {0};
    for (size_t i = 0; i < import->file_count; i++) {
        context->file = &import->files[i];
        if (!read_file(context, &seen))
            return false;
    }
    if (!check_combination(options, &seen, context->error) || !add_models(context, &seen))
        return false;
    import->models = context->models;
    for (int64_t rows = 1; rows <= options->server.max_batch; rows++)
        import->most_sampled = context->traffic.by_sampled[rows] > 0 ? rows : import->most_sampled;
    import->other_attention = context->other_attention;
    if (context->calls.rounded.shapes.count == 0 && context->calls.ranges.count == 0)
        return explain_no_calls(context, import);
    if (!choose_shapes(context, &seen, import))
        return false;
    calls_count_skipped(&context->calls, import);
    return true;
}

bool import_files(Arena *arena, const Strings *paths, const ImportOptions *options, Import *import,
                  Error *error) {
    *import =
        (Import){.files = NEW_ARRAY(arena, ImportedFile, paths->count), .file_count = paths->count};
    for (size_t i = 0; i < paths->count; i++)
        import->files[i].path = arena_strdup(arena, paths->items[i]);
    Arena scratch = {0};
    ImportContext context = {arena,
                             &scratch,
                             options,
                             error,
                             .calls = calls_start(&scratch, options->op, &options->padding),
                             .traffic = traffic_start(&scratch, &options->server)};
    bool ok = read_files(&context, import);
    arena_free(&scratch);
    return ok;
}
