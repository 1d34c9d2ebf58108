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

typedef struct {
    ImportContext *context;
    bool open_end;  // this row has no line end
    bool long_rows; // the row before went on after its sizes, or was a Validator of results
} Reader;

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

// Gives the text after the sizes; NULL if they are not there.
static const char *parse_signature(const struct Kind *kind, const char *text, Shape *shape) {
    bool transpose_a = tolower((unsigned char)text[0]) == 't';
    bool transpose_b = tolower((unsigned char)text[1]) == 't';
    const char *bias = strcasestr(text, "_bias_");
    int64_t *field = shape->field;
    field[GEMM_LAYOUT] = layout_of(!transpose_b, transpose_a);
    field[GEMM_BATCH] = 1;
    if (kind->bias || (bias && strcasecmp(bias, "_bias_None") != 0))
        field[GEMM_EPILOGUE] = EPILOGUE_BIAS;
    text += 2;
    bool ok = take_size(&text, "_", &field[GEMM_N]) && take_size(&text, "_", &field[GEMM_M]) &&
              take_size(&text, "_", &field[GEMM_K]) &&
              (!kind->batched || take_size(&text, "_B_", &field[GEMM_BATCH]));
    return ok ? text : NULL;
}

static bool parse_types(const struct Kind *kind, const char *types, Shape *shape) {
    Dtype dtype = DTYPE_E4M3;
    bool known = kind->scaled ? strcasecmp(types, "Float8_e4m3fn_Float8_e4m3fn_BFloat16") == 0
                              : foreign_dtype(types, &dtype);
    shape->field[GEMM_DTYPE] = dtype;
    return known;
}

static bool fail_cut(const ImportContext *context) {
    return IMPORTER_FAIL(context, "the file is cut short in this row, which has no line end; copy "
                                  "the file again, or end the line if the row is whole");
}

// Whether a signature that ends the file may have lost digits or its bias. `rest` follows its
// sizes.
static bool is_cut(const Reader *reader, const struct Kind *kind, const char *rest) {
    if (!rest)
        return true;
    if (*rest == '\0')
        return reader->long_rows;
    const char *bias = strcasestr(rest, "_bias_");
    return kind->scaled &&
           !(bias && text_among_any_case(bias + strlen("_bias_"), "None BFloat16 Half Float"));
}

// `goes_on` tells whether anything follows the signature in its line.
static bool add_row(Reader *reader, char *name, const char *signature, bool goes_on) {
    ImportContext *context = reader->context;
    char *mark = strcasestr(name, MARK);
    char *types = mark + strlen(MARK);
    *strrchr(mark, '_') = '\0'; // drops the transposes, which the signature repeats
    *mark = '\0';
    const struct Kind *kind = find_kind(name);
    if (!kind) {
        importer_skip(context, 1, "%.40sTunableOp is not supported", name);
        return true;
    }
    Shape shape = {0};
    const char *rest = signature ? parse_signature(kind, signature, &shape) : NULL;
    if (reader->open_end && !goes_on && is_cut(reader, kind, rest))
        return fail_cut(context);
    if (!rest)
        return IMPORTER_FAIL(context,
                             "expected sizes such as tn_4096_16_1024%s beside the operator",
                             kind->batched ? "_B_12" : "");
    reader->long_rows = goes_on || *rest != '\0';
    if (parse_types(kind, types, &shape))
        return importer_add(context, &GEMM, &shape, 1);
    importer_skip_shape(context, &GEMM, &shape, 1, "the type %.80s is not supported", types);
    return true;
}

static bool starts_a_name(const char *cell) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strncasecmp(cell, KINDS[i].name, strnlen(cell, strlen(KINDS[i].name))) == 0)
            return true;
    }
    return false;
}

static bool read_row(Reader *reader, const Stream *stream, char *line) {
    ImportContext *context = reader->context;
    reader->open_end = !stream_line_ended(stream);
    const char *end = line + strlen(line);
    char *rest = NULL;
    char *first = strtok_r(line, BETWEEN_CELLS, &rest);
    if (!first || *first == '#')
        return true;
    char *name = NULL;
    const char *signature = NULL;
    for (char *cell = first; cell; cell = strtok_r(NULL, BETWEEN_CELLS, &rest)) {
        if (strcasecmp(cell, "Validator") == 0) {
            reader->long_rows = true;
            return true;
        }
        if (!name && strcasestr(cell, MARK))
            name = cell;
        else if (!signature && strspn(cell, "ntNT") == 2 && cell[2] == '_')
            signature = cell;
    }
    if (name)
        return add_row(reader, name, signature, signature && signature + strlen(signature) < end);
    if (reader->open_end && starts_a_name(first))
        return fail_cut(context);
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
    Reader reader = {context};
    char *line = NULL;
    do {
        if (!stream_line(stream, &line, context->error))
            return false;
        context->line = stream_line_number(stream);
    } while (line && read_row(&reader, stream, line));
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
