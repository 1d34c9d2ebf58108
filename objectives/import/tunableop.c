// PyTorch's TunableOp files, of results or of untuned calls. Their rows are column-major:
//     GemmStridedBatchedTunableOp_Half_NN,nn_80_96_64_B_12_ld_80_64_80[,solution,time]
#include "objectives/import/importer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define MARK "TunableOp_"
#define BETWEEN_CELLS ",;\t\"' "

static const struct Kind {
    const char *name;
    bool bias;
    bool batched;
    bool scaled; // names three types: A's, B's and the result's
} KINDS[] = {
    {"Gemm"},
    {"GemmAndBias", .bias = true},
    {"GemmStridedBatched", .batched = true},
    {"ScaledGemm", .scaled = true},
};

static const struct Kind *find_kind(const char *name) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strcasecmp(name, KINDS[i].name) == 0)
            return &KINDS[i];
    }
    return NULL;
}

// Takes `prefix` and a number, which ends the text or has an underscore after it.
static bool take_size(const char **text, const char *prefix, int64_t *size) {
    size_t length = strlen(prefix);
    if (strncasecmp(*text, prefix, length) != 0 || !isdigit((unsigned char)(*text)[length]))
        return false;
    char *end = NULL;
    *size = strtoll(*text + length, &end, 10);
    *text = end;
    return *end == '\0' || *end == '_';
}

static bool parse_signature(const struct Kind *kind, const char *text, Shape *shape) {
    bool transpose_a = tolower((unsigned char)text[0]) == 't';
    bool transpose_b = tolower((unsigned char)text[1]) == 't';
    const char *bias = strcasestr(text, "_bias_");
    int64_t *field = shape->field;
    field[GEMM_LAYOUT] = layout_of(!transpose_b, transpose_a);
    field[GEMM_BATCH] = 1;
    if (kind->bias || (bias && strcasecmp(bias, "_bias_None") != 0))
        field[GEMM_EPILOGUE] = EPILOGUE_BIAS;
    text += 2;
    return take_size(&text, "_", &field[GEMM_N]) && take_size(&text, "_", &field[GEMM_M]) &&
           take_size(&text, "_", &field[GEMM_K]) &&
           (!kind->batched || take_size(&text, "_B_", &field[GEMM_BATCH]));
}

static bool parse_types(const struct Kind *kind, const char *types, Shape *shape) {
    Dtype dtype = DTYPE_E4M3;
    bool known = kind->scaled ? strcasecmp(types, "Float8_e4m3fn_Float8_e4m3fn_BFloat16") == 0
                              : foreign_dtype(types, &dtype);
    shape->field[GEMM_DTYPE] = dtype;
    return known;
}

static bool add_row(ImportContext *context, char *name, const char *signature) {
    char *mark = strcasestr(name, MARK);
    char *types = mark + strlen(MARK);
    *strrchr(mark, '_') = '\0'; // drops the transposes, which the signature repeats
    *mark = '\0';
    const struct Kind *kind = find_kind(name);
    Shape shape = {0};
    if (!kind)
        importer_skip(context, 1, "%.40sTunableOp is not supported", name);
    else if (!signature || !parse_signature(kind, signature, &shape))
        return IMPORTER_FAIL(context,
                             "expected sizes such as tn_4096_16_1024%s beside the operator",
                             kind->batched ? "_B_12" : "");
    else if (!parse_types(kind, types, &shape))
        importer_skip_shape(context, &GEMM, &shape, 1, "the type %.80s is not supported", types);
    else
        return importer_add(context, &GEMM, &shape, 1);
    return true;
}

static bool read_row(ImportContext *context, char *line) {
    char *rest = NULL;
    char *cell = strtok_r(line, BETWEEN_CELLS, &rest);
    if (!cell || *cell == '#')
        return true;
    char *name = NULL;
    const char *signature = NULL;
    for (; cell; cell = strtok_r(NULL, BETWEEN_CELLS, &rest)) {
        if (strcasecmp(cell, "Validator") == 0)
            return true;
        if (!name && strcasestr(cell, MARK))
            name = cell;
        else if (!signature && strspn(cell, "ntNT") == 2 && cell[2] == '_')
            signature = cell;
    }
    if (name)
        return add_row(context, name, signature);
    if (signature)
        importer_skip(
            context, 1,
            "the operator is missing or damaged; expected one such as GemmTunableOp_Half_TN");
    else
        importer_note(context, 0, "lines with neither an operator nor sizes are ignored");
    return true;
}

static bool read_rows(Arena *scratch, Stream *stream, ImportContext *context) {
    (void)scratch;
    importer_note(context, 0, "TunableOp records no call counts, so each row weighs 1");
    char *line = NULL;
    do {
        if (!stream_line(stream, &line, context->error))
            return false;
        context->line = stream_line_number(stream);
    } while (line && read_row(context, line));
    return line == NULL;
}

static bool recognises(const char *head) {
    static const char *const SIGNS[] = {"Gemm" MARK, "Bias" MARK, "Batched" MARK, "PT_VERSION"};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
        if (strcasestr(head, SIGNS[i]))
            return true;
    }
    return false;
}

const Importer TUNABLEOP_IMPORTER = {
    .format = "TunableOp CSV",
    .sign = "rows such as GemmTunableOp_Half_TN,tn_4096_16_1024",
    .content = HOLDS_CALLS,
    .recognises = recognises,
    .read = read_rows,
};
