// A decoder-only transformer, and the calls that one GPU makes to run it.
#pragma once

#include "objectives/import/importer.h"

enum {
    MODEL_MAX_DISTINCT = 256 // linear layers, and layers of attention
};

// What a linear layer multiplies.
typedef enum {
    ROWS_ALL,     // every token of a step
    ROWS_ROUTED,  // one expert's share of them
    ROWS_SAMPLED, // those for which a new token is chosen
} Rows;

// Equal linear layers. Here and below, sizes are those on one GPU.
typedef struct {
    const char *name;
    Shape shape;             // with an m of 1
    const char *unsupported; // the scheme that keeps it from being imported, or NULL
    Rows rows;
    bool exempt;     // quantizers leave it alone, as they do a router
    bool misaligned; // a block of its scales would span two of the parts that were fused
    int64_t experts; // for routed rows: how many there are, and how many each token picks
    int64_t picks;
    int64_t ep;   // the GPUs that divide them
    bool grouped; // it belongs to a layer that `experts` computes, and so is no GEMM
    int64_t count;
} Linear;

// Equal layers of routed experts.
typedef struct {
    Shape shape;             // of the operation `experts`, with 1 token
    const char *unsupported; // why that does not compute them, or NULL
    int64_t count;
} ExpertLayers;

// Equal layers of attention.
typedef struct {
    Shape shape;    // of the operation that is imported, with a batch and lengths of 1
    int64_t window; // in keys; 0 if there is none, or if the shape has it
    int64_t count;
} AttentionLayers;

typedef struct Model {
    ImportedFile *file;
    LIST(Linear) linears;
    LIST(ExpertLayers) experts;
    LIST(AttentionLayers) attention;
    int64_t max_length; // of a sequence; not above 0 if the file gives none
} Model;

// Whether two layers make the same GEMMs, whatever their names and counts.
bool model_same_calls(const Linear *a, const Linear *b);

// One step for each of the options' counts of tokens.
bool model_add_tokens(const Model *model, ImportContext *context);

// The steps of the context's traffic.
bool model_add_traffic(const Model *model, ImportContext *context);
