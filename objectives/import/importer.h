// What an importer is, and where it puts what it finds. Private to this folder.
#pragma once

#include "base/formats/stream.h"
#include "kernels/gemm/gemm.h"
#include "objectives/import/calls.h"

enum {
    IMPORTER_MAX_REMARKS = 50 // on one file; further ones are counted together
};

typedef struct {
    Arena *arena;   // for the result
    Arena *scratch; // for what ends with the import
    const ImportOptions *options;
    Error *error;

    ImportedFile *file; // the one being read
    int line;           // in it; importers keep this current

    Calls calls;
    Traffic traffic;
    Models models;
    const char *other_attention;
} ImportContext;

typedef enum {
    HOLDS_CALLS,
    HOLDS_SHAPES, // with weights of their own
    HOLDS_MODEL,
    HOLDS_REQUESTS,
    HOLDS_COUNT,
} Content;

typedef struct {
    const char *format;
    const char *sign; // what it is recognised by, for messages
    Content content;
    bool (*recognises)(const char *head);

    // `scratch` is freed after the file. Errors are STATUS_BAD_INPUT with file, line and fix.
    bool (*read)(Arena *scratch, Stream *stream, ImportContext *context);
} Importer;

extern const Importer AZURE_IMPORTER;
extern const Importer BAILIAN_IMPORTER;
extern const Importer BURSTGPT_IMPORTER;
extern const Importer CUBLASLT_IMPORTER;
extern const Importer MODEL_IMPORTER;
extern const Importer MOONCAKE_IMPORTER;
extern const Importer PROFILER_IMPORTER;
extern const Importer TABLE_IMPORTER;
extern const Importer TUNABLEOP_IMPORTER;

// Counts calls. Those of another operation than the one asked for, and those with empty or invalid
// shapes, are skipped.
bool importer_add(ImportContext *context, const Operation *op, const Shape *shape, double count);

// The same for calls whose sizes a server does not pad.
bool importer_add_unpadded(ImportContext *context, const Operation *op, const Shape *shape,
                           double count);

// The same for a valid range.
bool importer_add_range(ImportContext *context, const Operation *op, const Range *range);

// Remarks on `count` calls. Equal texts add up, so leave sizes and lines out of them.
void importer_note(ImportContext *context, double count, const char *format, ...) PRINTF_LIKE(3);

// The same for calls that are left out, and whose work therefore lowers the coverage. Where a shape
// cannot express the call, give the nearest one that costs as much. A range must be valid.
void importer_skip_shape(ImportContext *context, const Operation *op, const Shape *shape,
                         double count, const char *format, ...) PRINTF_LIKE(5);
void importer_skip_range(ImportContext *context, const Operation *op, const Range *range,
                         const char *format, ...) PRINTF_LIKE(4);

// For calls whose sizes are unknown. The coverage says how many it leaves out.
void importer_skip(ImportContext *context, double count, const char *format, ...) PRINTF_LIKE(3);

// For what is no work of the operation that was asked for, and leaves the coverage as it is.
void importer_pass_over(ImportContext *context, double count, const char *format, ...)
    PRINTF_LIKE(3);

// Sets "FILE:LINE: message" as STATUS_BAD_INPUT.
void importer_error(const ImportContext *context, const char *format, ...) PRINTF_LIKE(2);
#define IMPORTER_FAIL(...) (importer_error(__VA_ARGS__), false)

// The type that was asked for; else bf16, with a note.
int64_t importer_default_dtype(ImportContext *context);

// A type as any of the formats spells it: "R_16BF", "c10::Half", "bfloat16". If it is not one of
// ours, the result is false, and `dtype` is ours of the nearest width.
bool foreign_dtype(const char *name, Dtype *dtype);

// By whether k is the contiguous dimension of A, and of B.
GemmLayout layout_of(bool a_along_k, bool b_along_k);

// Whether the text is a JSON object, or a list of them, with this key anywhere inside.
bool json_mentions(const char *head, const char *key);
