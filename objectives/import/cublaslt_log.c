// The log that cuBLASLt writes with CUBLASLT_LOG_LEVEL=2 or more. It leaves defaults out.
#include "objectives/import/importer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define CALL_MARK "[Trace][cublasLt"
#define DAMAGED "the line is cut off or damaged"

typedef struct {
    const char *type;
    const char *order;
    int64_t rows;
    int64_t cols;
    int64_t batch;
} Matrix;

typedef struct {
    Matrix a;
    Matrix b;
    Matrix d;
    bool transpose_a;
    bool transpose_b;
    const char *compute_type;
    const char *epilogue;
    bool accumulates;
} Matmul;

static const char *const EPILOGUES[] = {
    [EPILOGUE_NONE] = "EPILOGUE_DEFAULT",
    [EPILOGUE_BIAS] = "EPILOGUE_BIAS",
    [EPILOGUE_BIAS_RELU] = "EPILOGUE_RELU_BIAS",
    [EPILOGUE_BIAS_GELU] = "EPILOGUE_GELU_BIAS",
};

static bool same(const char *a, const char *b) {
    return strcasecmp(a, b) == 0;
}

// Cuts the next key=value or key=[...] off the text. False at its end, or at an open bracket.
static bool next_pair(char **text, const char **key, char **value) {
    char *start = *text + strspn(*text, " \t");
    char *end = start + strcspn(start, "= \t");
    *key = start;
    *value = end;
    if (*end == '=') {
        *end++ = '\0';
        bool bracketed = *end == '[';
        *value = end + bracketed;
        end = *value + strcspn(*value, bracketed ? "]" : " \t");
        if (bracketed && *end == '\0')
            return false;
    }
    *text = end + (*end != '\0');
    *end = '\0';
    return end > start;
}

// -1 unless the text is digits.
static int64_t parse_size(const char *text) {
    char *end = NULL;
    int64_t size = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && *end == '\0' ? size : -1;
}

static Matrix parse_matrix(char *text) {
    Matrix matrix = {.order = "ORDER_COL", .rows = -1, .cols = -1, .batch = 1};
    const char *key = NULL;
    for (char *value = NULL; next_pair(&text, &key, &value);) {
        if (same(key, "type"))
            matrix.type = value;
        else if (same(key, "order"))
            matrix.order = value;
        else if (same(key, "rows"))
            matrix.rows = parse_size(value);
        else if (same(key, "cols"))
            matrix.cols = parse_size(value);
        else if (same(key, "batchCount"))
            matrix.batch = parse_size(value);
    }
    return matrix;
}

static void parse_compute(char *text, Matmul *call) {
    call->epilogue = EPILOGUES[EPILOGUE_NONE];
    call->compute_type = "";
    const char *key = NULL;
    for (char *value = NULL; next_pair(&text, &key, &value);) {
        if (same(key, "transa"))
            call->transpose_a = !same(value, "OP_N");
        else if (same(key, "transb"))
            call->transpose_b = !same(value, "OP_N");
        else if (same(key, "computeType"))
            call->compute_type = value;
        else if (same(key, "epilogue"))
            call->epilogue = value;
    }
}

static bool is_complete(const Matrix *matrix) {
    return matrix->type && matrix->rows >= 0 && matrix->cols >= 0 && matrix->batch >= 0;
}

static bool parse_call(char *text, Matmul *call) {
    const char *key = NULL;
    for (char *value = NULL; next_pair(&text, &key, &value);) {
        if (same(key, "Adesc"))
            call->a = parse_matrix(value);
        else if (same(key, "Bdesc"))
            call->b = parse_matrix(value);
        else if (same(key, "Ddesc"))
            call->d = parse_matrix(value);
        else if (same(key, "computeDesc"))
            parse_compute(value, call);
        else if (same(key, "beta"))
            call->accumulates = strtod(value, NULL) != 0;
    }
    return is_complete(&call->a) && is_complete(&call->b) && is_complete(&call->d) &&
           call->epilogue;
}

static bool by_rows(const Matrix *matrix) {
    return same(matrix->order, "ORDER_ROW");
}

static bool is_tiled(const Matrix *matrix) {
    return !by_rows(matrix) && !same(matrix->order, "ORDER_COL");
}

// A column-major D is the transpose of a row-major one, in which A and B have changed places.
static bool read_sizes(const Matmul *call, Shape *shape) {
    const Matrix *a = &call->a;
    const Matrix *b = &call->b;
    const Matrix *d = &call->d;
    bool a_along_k = call->transpose_a != by_rows(a);
    bool b_along_k = call->transpose_b == by_rows(b);
    int64_t k = call->transpose_a ? a->rows : a->cols;
    shape->field[GEMM_M] = by_rows(d) ? d->rows : d->cols;
    shape->field[GEMM_N] = by_rows(d) ? d->cols : d->rows;
    shape->field[GEMM_K] = k;
    shape->field[GEMM_BATCH] = d->batch;
    shape->field[GEMM_LAYOUT] =
        by_rows(d) ? layout_of(a_along_k, b_along_k) : layout_of(b_along_k, a_along_k);
    return d->rows == (call->transpose_a ? a->cols : a->rows) &&
           d->cols == (call->transpose_b ? b->rows : b->cols) &&
           k == (call->transpose_b ? b->cols : b->rows);
}

static bool read_dtype(const Matmul *call, Shape *shape) {
    Dtype input = 0;
    Dtype output = 0;
    bool known = foreign_dtype(call->a.type, &input);
    shape->field[GEMM_DTYPE] = input;
    return known && same(call->a.type, call->b.type) && foreign_dtype(call->d.type, &output) &&
           output == dtype_result(input);
}

// COMPUTE_32F_FAST_TF32 and its like round f32 inputs for the tensor cores, which our f32 does not.
static bool rounds_inputs(const Matmul *call, const Shape *shape) {
    return shape->field[GEMM_DTYPE] == DTYPE_F32 && strcasestr(call->compute_type, "_FAST_");
}

// cuBLASLt's bias has one value for each row of D, which is our n only if D is column-major.
static bool read_epilogue(const Matmul *call, Shape *shape) {
    for (size_t i = 0; i < COUNT_OF(EPILOGUES); i++) {
        if (same(call->epilogue, EPILOGUES[i])) {
            shape->field[GEMM_EPILOGUE] = (int64_t)i;
            return i == EPILOGUE_NONE || !by_rows(&call->d);
        }
    }
    return false;
}

static bool add_call(ImportContext *context, char *text) {
    Matmul call = {0};
    Shape shape = {0};
    if (!parse_call(text, &call) || !read_sizes(&call, &shape)) {
        importer_skip(context, 1, DAMAGED);
    } else if (!read_dtype(&call, &shape)) {
        importer_skip_shape(context, &GEMM, &shape, 1,
                            "the types %.40s x %.40s -> %.40s are not supported", call.a.type,
                            call.b.type, call.d.type);
    } else if (rounds_inputs(&call, &shape)) {
        importer_skip_shape(context, &GEMM, &shape, 1,
                            "%.40s is not supported, since f32 keeps all bits of its inputs",
                            call.compute_type);
    } else if (is_tiled(&call.a) || is_tiled(&call.b) || is_tiled(&call.d)) {
        importer_skip_shape(context, &GEMM, &shape, 1, "tiled matrix orders are not supported");
    } else if (!read_epilogue(&call, &shape)) {
        importer_skip_shape(context, &GEMM, &shape, 1, "%.40s%s is not supported", call.epilogue,
                            by_rows(&call.d) ? " on a row-major result" : "");
    } else {
        if (call.accumulates)
            importer_note(context, 1, "beta is not 0; imported as plain products");
        return importer_add(context, &GEMM, &shape, 1);
    }
    return true;
}

// What follows "[Trace][cublasLtMatmul]" or the like, such as cublasLtHSHMatmul; else NULL.
static char *call_arguments(char *mark) {
    static const char END[] = "Matmul]";
    char *name = mark + strlen(CALL_MARK);
    if (strncasecmp(name, END, strlen(END)) != 0)
        name += strnlen(name, strlen("HSH"));
    return strncasecmp(name, END, strlen(END)) == 0 ? name + strlen(END) : NULL;
}

// Where threads or processes share a log, one line can hold several calls.
static bool read_line(ImportContext *context, char *line) {
    for (char *mark = strcasestr(line, CALL_MARK); mark;) {
        char *next = strcasestr(mark + 1, CALL_MARK);
        if (next)
            *next = '\0';
        if (!strchr(mark + strlen(CALL_MARK), ']'))
            importer_skip(context, 1, DAMAGED);
        char *arguments = call_arguments(mark);
        if (arguments && !add_call(context, arguments))
            return false;
        mark = next;
    }
    return true;
}

static bool read_log(Arena *scratch, Stream *stream, ImportContext *context) {
    (void)scratch;
    char *line = NULL;
    do {
        if (!stream_line(stream, &line, context->error))
            return false;
        context->line = stream_line_number(stream);
    } while (line && read_line(context, line));
    if (context->file->count == 0 && context->file->remarks.count == 0)
        importer_note(context, 0,
                      "it has no [Trace] line of a matmul; log with CUBLASLT_LOG_LEVEL=2");
    return line == NULL;
}

static bool recognises(const char *head) {
    return strcasestr(head, "][cublasLt][") != NULL;
}

const Importer CUBLASLT_IMPORTER = {
    .format = "cuBLASLt log",
    .sign = "lines with [cublasLt]",
    .content = HOLDS_CALLS,
    .recognises = recognises,
    .read = read_log,
};
