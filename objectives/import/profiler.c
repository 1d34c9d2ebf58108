// Traces of PyTorch's profiler. Operators nest (linear, matmul, mm), and only those that launch
// the work are counted.
#include "kernels/attention/attention.h"
#include "objectives/import/custom_operators.h"
#include "objectives/import/trace_events.h"

#include <cjson/cJSON.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_RANK = 4,
    NONE = -1,
};

// c10::ScalarType, as a trace prints it.
static const char *const TYPE_CODES[DTYPE_COUNT] = {
    [DTYPE_BF16] = "15",
    [DTYPE_F16] = "5",
    [DTYPE_F32] = "6",
    [DTYPE_E4M3] = "24",
};

// The numbers are places among the operator's inputs.
typedef struct {
    const char *name;
    const Operation *op;
    int first;  // A or Q; the other operands follow it
    int addend; // the bias or the mask
    int flag;   // use_gelu or is_causal
    int out_dtype;
    int scalars; // how many follow out_dtype, and move up in the overload that lacks it
} Operator;

static const Operator OPERATORS[] = {
    {"aten::mm", &GEMM, 0, NONE, NONE, 2},
    {"aten::bmm", &GEMM, 0, NONE, NONE, 2},
    {"aten::_int_mm", &GEMM, 0, NONE, NONE, NONE},
    {"aten::addmm", &GEMM, 1, 0, NONE, 3, .scalars = 2},
    {"aten::addmm_", &GEMM, 1, 0, NONE, NONE},
    {"aten::baddbmm", &GEMM, 1, 0, NONE, 3, .scalars = 2},
    {"aten::baddbmm_", &GEMM, 1, 0, NONE, NONE},
    {"aten::_addmm_activation", &GEMM, 1, 0, 5, NONE},
    {"aten::_scaled_mm", &GEMM, 0, 4, NONE, 6},
    {"aten::_scaled_mm_v2", &GEMM, 0, 8, NONE, 9},
    {"aten::_scaled_dot_product_flash_attention", &ATTENTION, 0, NONE, 4, NONE},
    {"aten::_scaled_dot_product_flash_attention_for_cpu", &ATTENTION, 0, 5, 4, NONE},
    {"aten::_scaled_dot_product_efficient_attention", &ATTENTION, 0, 3, 6, NONE},
    {"aten::_scaled_dot_product_cudnn_attention", &ATTENTION, 0, 3, 6, NONE},
    {"aten::_scaled_dot_product_attention_math", &ATTENTION, 0, 3, 5, NONE},
};

typedef struct {
    int rank; // 0 if the input is absent or no tensor
    int64_t dims[MAX_RANK];
    int64_t strides[MAX_RANK];
    bool has_strides;
    const char *type;
} Tensor;

typedef struct {
    ImportContext *context;
    TraceSpan last; // of the last call of the operation that was asked for
    CustomOperators custom;
} Trace;

static const char *string_or_empty(const cJSON *value) {
    return cJSON_IsString(value) ? value->valuestring : "";
}

static const cJSON *input(const cJSON *args, const char *list, int place) {
    return cJSON_GetArrayItem(cJSON_GetObjectItem(args, list), place);
}

static const char *scalar_input(const cJSON *args, int place) {
    return string_or_empty(input(args, "Concrete Inputs", place));
}

// Returns how many; 0 unless the list is short and all are whole numbers.
static int read_sizes(const cJSON *list, int64_t sizes[MAX_RANK]) {
    int count = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        double size = cJSON_GetNumberValue(item);
        if (count == MAX_RANK || !(size >= 0 && size < 0x1p53) || size != (double)(int64_t)size)
            return 0;
        sizes[count++] = (int64_t)size;
    }
    return count;
}

static Tensor tensor_input(const cJSON *args, int place) {
    Tensor tensor = {.type = string_or_empty(input(args, "Input type", place))};
    tensor.rank = read_sizes(input(args, "Input Dims", place), tensor.dims);
    tensor.has_strides =
        read_sizes(input(args, "Input Strides", place), tensor.strides) == tensor.rank;
    return tensor;
}

static bool skip(ImportContext *context, const char *reason) {
    importer_skip(context, 1, "%s", reason);
    return true;
}

static bool skip_shape(ImportContext *context, const Shape *shape, const char *reason) {
    importer_skip_shape(context, context->options->op, shape, 1, "%s", reason);
    return true;
}

// Completes a shape that has its sizes. If the result is false, the call has been skipped.
static bool read_dtype(ImportContext *context, const Tensor *a, const Tensor *b, Shape *shape) {
    const Operation *op = context->options->op;
    Dtype dtype = 0;
    bool known = foreign_dtype(a->type, &dtype) && strcasecmp(a->type, b->type) == 0;
    shape->field[operation_field(op, "dtype")] = dtype;
    if (!known)
        importer_skip_shape(context, op, shape, 1, "the types %.40s x %.40s are not supported",
                            a->type, b->type);
    return known;
}

static GemmLayout gemm_layout(ImportContext *context, const Tensor *a, const Tensor *b) {
    if (!a->has_strides || !b->has_strides) {
        importer_note(context, 1,
                      "no strides are recorded, so layout nt is assumed, or nn if batched");
        return a->rank == 2 ? LAYOUT_NT : LAYOUT_NN;
    }
    int rows = a->rank - 2;
    bool a_transposed = a->strides[rows] == 1 && a->strides[rows + 1] != 1;
    return layout_of(!a_transposed, b->strides[rows] == 1);
}

// Overloads share their name, so only the number of scalars shows that one is out_dtype.
static bool has_out_dtype(const Operator *call, const cJSON *args) {
    return call->out_dtype != NONE && *scalar_input(args, call->out_dtype + call->scalars) != '\0';
}

// Why the type of the result cannot be imported; NULL if it is ours. Without an out_dtype, it is
// that of the inputs.
static const char *result_problem(const Operator *call, const cJSON *args, int64_t dtype) {
    const char *code =
        has_out_dtype(call, args) ? scalar_input(args, call->out_dtype) : TYPE_CODES[dtype];
    if (strcmp(code, TYPE_CODES[dtype_result(dtype)]) == 0)
        return NULL;
    if (dtype == DTYPE_E4M3)
        return "8-bit products are supported only with a bf16 result";
    return "no built-in kernel takes an out_dtype other than that of the inputs; for your own, "
           "write the shapes with dtype bf16_f32 or f16_f32";
}

static GemmEpilogue gemm_epilogue(ImportContext *context, const Operator *call, const cJSON *args,
                                  int64_t n) {
    Tensor addend = tensor_input(args, call->addend);
    int beta_place = call->first + 2 + has_out_dtype(call, args);
    const char *beta = call->addend == 0 ? scalar_input(args, beta_place) : "";
    if (addend.rank == 0 || strcmp(beta, "0") == 0 || strcmp(beta, "0.") == 0)
        return EPILOGUE_NONE;
    bool is_bias = addend.dims[addend.rank - 1] == n;
    for (int i = 0; i < addend.rank - 1; i++)
        is_bias =
            is_bias && (addend.dims[i] == 1 || (addend.has_strides && addend.strides[i] == 0));
    if (!is_bias) {
        importer_note(context, 1, "a whole matrix is added; imported as plain products");
        return EPILOGUE_NONE;
    }
    if (call->flag == NONE)
        return EPILOGUE_BIAS;
    bool gelu = strcasecmp(scalar_input(args, call->flag), "True") == 0;
    return gelu ? EPILOGUE_BIAS_GELU : EPILOGUE_BIAS_RELU;
}

static bool add_gemm(ImportContext *context, const Operator *call, const cJSON *args) {
    Tensor a = tensor_input(args, call->first);
    Tensor b = tensor_input(args, call->first + 1);
    int rows = a.rank - 2;
    if (a.rank != b.rank || rows < 0 || rows > 1 || a.dims[rows + 1] != b.dims[rows])
        return skip(context, "the recorded sizes are not those of a matrix product");
    Shape shape = {0};
    int64_t *field = shape.field;
    field[GEMM_M] = a.dims[rows];
    field[GEMM_N] = b.dims[rows + 1];
    field[GEMM_K] = b.dims[rows];
    field[GEMM_BATCH] = rows == 1 ? a.dims[0] : 1;
    if (!read_dtype(context, &a, &b, &shape))
        return true;
    const char *problem = result_problem(call, args, field[GEMM_DTYPE]);
    if (problem)
        return skip_shape(context, &shape, problem);
    field[GEMM_LAYOUT] = gemm_layout(context, &a, &b);
    field[GEMM_EPILOGUE] = gemm_epilogue(context, call, args, field[GEMM_N]);
    return importer_add(context, &GEMM, &shape, 1);
}

// The sizes are always [batch, heads, length, head_dim]. Strides of sizes of 1 mean nothing.
static AttentionLayout attention_layout(ImportContext *context, const Tensor *q, const Tensor *k) {
    const Tensor *telling = k->dims[1] > 1 && k->dims[2] > 1 ? k : q;
    if (!telling->has_strides)
        importer_note(context, 1, "no strides are recorded, so layout bshd is assumed");
    return telling->strides[1] > telling->strides[2] ? LAYOUT_BHSD : LAYOUT_BSHD;
}

static bool add_attention(ImportContext *context, const Operator *call, const cJSON *args) {
    Tensor q = tensor_input(args, call->first);
    Tensor k = tensor_input(args, call->first + 1);
    Tensor v = tensor_input(args, call->first + 2);
    const char *is_causal = scalar_input(args, call->flag);
    bool causal = strcasecmp(is_causal, "True") == 0;
    if (q.rank != 4 || k.rank != 4 || v.rank != 4 || v.dims[3] != q.dims[3])
        return skip(context, "attention needs four dimensions, and one head_dim for Q, K and V");
    Shape shape = {{
        [ATTENTION_BATCH] = q.dims[0],
        [ATTENTION_Q_LEN] = q.dims[2],
        [ATTENTION_KV_LEN] = k.dims[2],
        [ATTENTION_HEADS] = q.dims[1],
        [ATTENTION_KV_HEADS] = k.dims[1],
        [ATTENTION_HEAD_DIM] = q.dims[3],
        [ATTENTION_CAUSAL] = causal,
    }};
    if (!read_dtype(context, &q, &k, &shape))
        return true;
    if (tensor_input(args, call->addend).rank > 0)
        return skip_shape(context, &shape, "attention with a mask or bias tensor is not supported");
    if (!causal && strcasecmp(is_causal, "False") != 0)
        return skip_shape(context, &shape, "the trace does not record whether attention is causal");
    if (causal && q.dims[2] != k.dims[2])
        return skip_shape(context, &shape,
                          "with unequal lengths, is_causal may align top-left, unlike our mask");
    shape.field[ATTENTION_LAYOUT] = attention_layout(context, &q, &k);
    return importer_add(context, &ATTENTION, &shape, 1);
}

static bool add_call(Trace *trace, const Operator *call, const cJSON *event) {
    ImportContext *context = trace->context;
    const cJSON *args = cJSON_GetObjectItem(event, "args");
    if (call->op != context->options->op)
        return importer_add(context, call->op, &(Shape){0}, 1);
    // Tensor subclasses and dispatch modes record an operator again inside itself.
    TraceSpan span = trace_span(event);
    if (trace_span_holds(&trace->last, &span))
        return true;
    trace->last = span;
    custom_operators_see_call(&trace->custom, span);
    if (!cJSON_GetObjectItem(args, "Input Dims"))
        return skip(context, "no shapes are recorded; profile with record_shapes=True");
    return call->op == &GEMM ? add_gemm(context, call, args) : add_attention(context, call, args);
}

// A trace does not say whether TF32 was allowed, but the names of cuBLAS's kernels do.
static void read_device_event(ImportContext *context, const char *name, const char *category) {
    if (strcasestr(name, "GraphLaunch")) {
        context->calls.hidden = true;
        importer_note(
            context, 0,
            "it launches CUDA graphs, and the calls inside those leave no shapes; profile "
            "with graphs off, or import the model's config.json");
    }
    if (context->options->op == &GEMM && strcasecmp(category, "kernel") == 0 &&
        strstr(name, "_gemm_") && strstr(name, "tf32"))
        importer_note(context, 0,
                      "some products ran in TF32, which is not supported; they are imported as "
                      "f32, which keeps all bits of its inputs");
}

static bool read_event(Trace *trace, const cJSON *event) {
    const char *name = string_or_empty(cJSON_GetObjectItem(event, "name"));
    const char *category = string_or_empty(cJSON_GetObjectItem(event, "cat"));
    read_device_event(trace->context, name, category);
    if (strcasecmp(category, "cpu_op") != 0 && strcasecmp(category, "operator") != 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++) {
        if (strcasecmp(name, OPERATORS[i].name) == 0)
            return add_call(trace, &OPERATORS[i], event);
    }
    TraceSpan span = trace_span(event);
    if (!trace_span_holds(&trace->last, &span))
        custom_operators_see(&trace->custom, trace->context, name, span);
    return true;
}

static bool mentions_any(const char *text, const char *const *words) {
    while (*words && !strcasestr(text, *words))
        words++;
    return *words != NULL;
}

static bool visit_event(void *visitor, const char *text) {
    // Parsing takes most of the time, and most events are of no interest.
    static const char *const SIGNS[] = {"mm",    "att",   "moe",         "matmul", "expert",
                                        "8bf16", "4bf16", "GraphLaunch", NULL};
    Trace *trace = visitor;
    if (!mentions_any(text, SIGNS))
        return true;
    cJSON *event = cJSON_Parse(text);
    if (!event) {
        // The profiler does not escape every name, and one such event should not cost the trace.
        importer_note(trace->context, 0, "events that are not valid JSON are ignored");
        return !strcasestr(text, "\"Input Dims\"") ||
               skip(trace->context, "the event is not valid JSON");
    }
    bool ok = read_event(trace, event);
    cJSON_Delete(event);
    return ok;
}

static bool read_trace(Arena *scratch, Stream *stream, ImportContext *context) {
    Trace trace = {context, .custom.name.arena = scratch};
    bool ok = trace_events_visit(scratch, stream, context, visit_event, &trace);
    custom_operators_finish(&trace.custom, context);
    return ok;
}

static bool recognises(const char *head) {
    return json_mentions(head, "traceEvents") || json_mentions(head, "ph");
}

const Importer PROFILER_IMPORTER = {
    .format = "PyTorch profiler trace",
    .sign = "JSON with traceEvents",
    .content = HOLDS_CALLS,
    .recognises = recognises,
    .read = read_trace,
};
