#include "objectives/import/importer.h"
#include "kernels/shape.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static Remark *find_remark(const ImportedFile *file, bool skipped, const char *text) {
    for (size_t i = 0; i < file->remarks.count; i++) {
        Remark *remark = &file->remarks.items[i];
        if (remark->skipped == skipped && strcmp(remark->text, text) == 0)
            return remark;
    }
    return NULL;
}

static void add_remark(ImportContext *context, bool skipped, double count, const char *format,
                       va_list args) {
    ImportedFile *file = context->file;
    Arena scratch = {0};
    const char *text = arena_vprintf(&scratch, format, args);
    if (skipped && file->remarks.count >= IMPORTER_MAX_REMARKS && !find_remark(file, true, text))
        text = "other causes";
    Remark *remark = find_remark(file, skipped, text);
    if (remark)
        remark->count += count;
    else
        PUSH(context->arena, &file->remarks,
             (Remark){arena_strdup(context->arena, text), skipped, count,
                      count > 0 ? context->line : 0});
    arena_free(&scratch);
}

void importer_skip(ImportContext *context, double count, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_remark(context, true, count, format, args);
    va_end(args);
    context->calls.unsized += count;
}

void importer_pass_over(ImportContext *context, double count, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_remark(context, true, count, format, args);
    va_end(args);
}

void importer_note(ImportContext *context, double count, const char *format, ...) {
    va_list args;
    va_start(args, format);
    add_remark(context, false, count, format, args);
    va_end(args);
}

void importer_error(const ImportContext *context, const char *format, ...) {
    Arena scratch = {0};
    va_list args;
    va_start(args, format);
    const char *message = arena_vprintf(&scratch, format, args);
    va_end(args);
    const char *line = context->line > 0 ? arena_printf(&scratch, ":%d", context->line) : "";
    error_set(context->error, STATUS_BAD_INPUT, "%s%s: %s", context->file->path, line, message);
    arena_free(&scratch);
}

static bool is_empty(const Operation *op, const Shape *shape) {
    for (size_t i = 0; i < op->field_count; i++) {
        if (field_is_size(&op->fields[i]) && shape->field[i] < 1)
            return true;
    }
    return false;
}

static void skip_other(ImportContext *context, const Operation *op, double count) {
    importer_pass_over(context, count, "they are %s; import them with --op %s", op->name, op->name);
}

void importer_skip_shape(ImportContext *context, const Operation *op, const Shape *shape,
                         double count, const char *format, ...) {
    if (op != context->options->op) {
        skip_other(context, op, count);
        return;
    }
    va_list args;
    va_start(args, format);
    add_remark(context, true, count, format, args);
    va_end(args);
    if (is_empty(op, shape))
        return;
    Error invalid = {0};
    if (op->validate(shape, &invalid))
        calls_skip(&context->calls, shape, count);
    else
        context->calls.unsized += count;
    error_clear(&invalid);
}

void importer_skip_range(ImportContext *context, const Operation *op, const Range *range,
                         const char *format, ...) {
    if (op != context->options->op) {
        skip_other(context, op, range->weight);
        return;
    }
    va_list args;
    va_start(args, format);
    add_remark(context, true, range->weight, format, args);
    va_end(args);
    calls_skip_range(&context->calls, range);
}

static bool add_calls(ImportContext *context, const Operation *op, const Shape *shape, bool padded,
                      double count) {
    Error invalid = {0};
    if (op != context->options->op) {
        skip_other(context, op, count);
    } else if (is_empty(op, shape)) {
        importer_pass_over(context, count, "a size is less than 1");
    } else if (!op->validate(shape, &invalid)) {
        importer_skip(context, count, "%s", invalid.message);
        error_clear(&invalid);
    } else if (calls_add(&context->calls, shape, padded, count, context->error)) {
        context->file->count += count;
    } else {
        return IMPORTER_FAIL(context, "%s", context->error->message);
    }
    return true;
}

bool importer_add(ImportContext *context, const Operation *op, const Shape *shape, double count) {
    return add_calls(context, op, shape, true, count);
}

bool importer_add_unpadded(ImportContext *context, const Operation *op, const Shape *shape,
                           double count) {
    return add_calls(context, op, shape, false, count);
}

bool importer_add_range(ImportContext *context, const Operation *op, const Range *range) {
    if (op != context->options->op) {
        skip_other(context, op, range->weight);
        return true;
    }
    if (context->options->padding.count > 0)
        return IMPORTER_FAIL(context,
                             "a range cannot be padded; give single sizes, or leave out --pad-to");
    context->file->count += range->weight;
    return calls_add_range(&context->calls, range, context->error) ||
           IMPORTER_FAIL(context, "%s", context->error->message);
}

int64_t importer_default_dtype(ImportContext *context) {
    if (context->options->has_dtype)
        return context->options->dtype;
    importer_note(context, 0, "no dtype is given, so bf16 is assumed; --dtype sets another");
    return DTYPE_BF16;
}

// The first number in a name is its bits, as in "R_8I" or "Float8_e5m2". C's names have none.
static Dtype nearest_dtype(const char *name) {
    long bits = strtol(name + strcspn(name, "0123456789"), NULL, 10);
    if (bits == 0)
        return strcasestr(name, "char") ? DTYPE_E4M3 : DTYPE_F32;
    if (bits <= 8)
        return DTYPE_E4M3;
    return bits <= 16 ? DTYPE_BF16 : DTYPE_F32;
}

bool foreign_dtype(const char *name, Dtype *dtype) {
    static const char *const CUDA_NAMES[DTYPE_COUNT] = {
        [DTYPE_BF16] = "R_16BF",
        [DTYPE_F16] = "R_16F",
        [DTYPE_F32] = "R_32F",
        [DTYPE_E4M3] = "R_8F_E4M3",
    };
    for (size_t i = 0; i < DTYPE_COUNT; i++) {
        if (strcasecmp(name, CUDA_NAMES[i]) == 0) {
            *dtype = (Dtype)i;
            return true;
        }
    }
    if (strncasecmp(name, "c10::", strlen("c10::")) == 0)
        name += strlen("c10::");
    Error unknown = {0};
    int64_t value = 0;
    bool known = field_parse(&ELEMENT_TYPE, name, &value, &unknown);
    error_clear(&unknown);
    *dtype = known ? (Dtype)value : nearest_dtype(name);
    return known;
}

GemmLayout layout_of(bool a_along_k, bool b_along_k) {
    if (a_along_k)
        return b_along_k ? LAYOUT_NT : LAYOUT_NN;
    return b_along_k ? LAYOUT_TT : LAYOUT_TN;
}

bool json_mentions(const char *head, const char *key) {
    const char *start = head + strspn(head, " \t\n[");
    if (*start != '{')
        return false;
    size_t length = strlen(key);
    for (const char *quote = strchr(start, '"'); quote; quote = strchr(quote + 1, '"')) {
        if (strncasecmp(quote + 1, key, length) == 0 && quote[length + 1] == '"')
            return true;
    }
    return false;
}
