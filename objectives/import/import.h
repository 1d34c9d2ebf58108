// Makes a workload from logs, traces, tables and model configurations.
//
// Each format has an Importer (importer.h), and a row in the table in import.c. A file goes to the
// first importer that recognises its start, and is read as a stream, so it may be of any size.
//
// Logs, traces and tables name calls directly. A model's configuration and a trace of requests do
// so together: batching.h turns the requests into the steps that a server would run, and model.h
// gives the calls of each step, for the layers that family.h finds. What an importer cannot use, or
// has to assume, becomes a remark for the user.
//
// All calls are counted by shape in calls.h, after any padding for CUDA graphs (padding.h). A
// family with many sizes becomes a histogram of ranges (binning.h). Where there are no ranges and
// too many shapes, the sizes that vary are rounded onto a fixed grid (grid.h). Either way, what
// does most of the work is kept. summary.h describes the result, and writes it as an objective.
// additions.h keeps what the user has added to the objective that it replaces.
#pragma once

#include "objectives/import/batching.h"
#include "objectives/import/padding.h"
#include "objectives/objective.h"
#include "objectives/range.h"

enum {
    IMPORT_MAX_KEPT = 10000, // the largest `max_shapes`

    // Its defaults: without ranges, with them, and with padding.
    IMPORT_KEPT_POINTS = 64,
    IMPORT_KEPT_RANGES = 160,
    IMPORT_KEPT_PADDED = 640,

    IMPORT_USUAL_LENGTH = 8192,
};

// Why an import of GEMMs skips the layers that the operation `experts` computes.
#define IMPORT_LEFT_TO_EXPERTS "routed experts are left to `tunectl import --op experts`"

// A number of tokens, or a range of them.
typedef struct {
    int64_t least;
    int64_t most;
} TokenRange;

// What runs a model.
typedef enum {
    TARGET_SERVER,       // fuses Q, K and V, and the gate with the projection up
    TARGET_TRANSFORMERS, // runs each module by itself
} Target;

typedef struct {
    const Operation *op;
    int64_t max_shapes; // 0 for the default
    bool points;        // write no ranges
    bool grid;          // write none, and round onto the grid even if there are few shapes
    Padding padding;

    bool has_dtype;          // for a model, and for a table's rows that name none
    int64_t dtype;           // a Dtype, or e4m3 with fine scales
    LIST(TokenRange) tokens; // of each step of a model that comes without requests
    int64_t tp;              // 0 if it was not given
    int64_t ep;              // GPUs that divide the experts; likewise
    int64_t skew;            // of the routing, as that field's value
    int64_t vocab_multiple;  // that the rows of the logits are padded to; 0 if it was not given
    bool has_target;
    Target target;
    int64_t page_size; // of a model's attention, as that field's value
    int64_t kv_dtype;  // likewise
    bool has_cache;    // one of those two was given

    // Attention without requests also gets decoding, and no prompt is longer than a sequence.
    bool decoding;
    int64_t max_length; // of a sequence; 0 for the model's own, up to IMPORT_USUAL_LENGTH

    bool has_server; // `server` is not simply SERVER_DEFAULT
    Server server;
} ImportOptions;

// What the user should know about a file: why calls were skipped, or what was assumed.
typedef struct {
    const char *text;
    bool skipped;
    double count; // of the calls or requests that it concerns; 0 if it is about the whole file
    int line;     // of the first of them; 0 if they have none
} Remark;

typedef struct {
    const char *path;
    const char *format;
    const char *unit; // what the file counts: "call" or "request"
    double count;     // less the skipped ones
    LIST(Remark) remarks;
} ImportedFile;

// A line of the objective: a range, or a box of one shape.
typedef struct {
    Range range;
    double work; // as calls_work counts it; 0 if the row only covers sizes that were not seen
} ImportedRow;

typedef LIST(ImportedRow) ImportedRows;

typedef LIST(struct Model *) Models;

typedef struct {
    ImportedRows rows;
    Workload workload; // what the rows make. Weights are calls; there is at least one shape
    ImportedFile *files;
    size_t file_count;
    size_t distinct;       // shapes before the cut to `max_shapes`, and after any rounding
    bool rounded;          // onto the grid
    double covered;        // the kept shapes' fraction of all work of known size, skipped or not
    double skipped;        // the skipped calls' fraction of that work
    double unsized;        // skipped calls whose work is unknown, and so in neither fraction
    bool hidden;           // more calls left no record, as those in CUDA graphs do
    const char *shortfall; // a warning of the ranges that `max_shapes` had no room for, or NULL
    Models models;
    int64_t most_sampled;        // sequences in one step of the requests; 0 without any
    const char *other_attention; // how a model's differs from the operation's, or NULL
} Import;

// The GEMMs of equal linear layers.
typedef struct {
    const char *name; // within a layer, as in "self_attn.qkv_proj"
    Shape shape;
    double count;
    const char *skipped; // why it was not imported, or NULL
} LayerCall;

typedef LIST(LayerCall) LayerCalls;

// Whether the operation is `experts` or `grouped_gemm`.
bool import_is_routed(const Operation *op);

// Recognises each file by its content, and adds up their calls. Errors are STATUS_BAD_INPUT.
bool import_files(Arena *arena, const Strings *paths, const ImportOptions *options, Import *import,
                  Error *error);

// STATUS_BAD_INPUT if the file is of a known format, but no model's configuration.
bool import_require_model(const char *path, Error *error);

// Whether an imported model has routed experts, of any kind. Only imports of products know.
bool import_has_experts(const Import *import);

// What the imported models multiply in a step of this many tokens.
LayerCalls import_step(Arena *arena, const Import *import, int64_t tokens);

// The name of each format that can be imported; NULL after the last.
const char *import_format(size_t index);
