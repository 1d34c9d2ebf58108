// The constant tables that a launcher has for one model of GPU, and looking shapes up in them.
#ifndef TC_MODEL_H
#define TC_MODEL_H

#include "kernels/runtime/call.h"
#include "kernels/runtime/expr.h"

#include <float.h>
#include <string.h>

enum {
    TC_MAX_VARYING = 3,
    TC_ROWS_IN_RUN = 16
};

// A variant's time on a tuned shape, and its cost there.
typedef struct {
    double ns;
    double cost; // 0 if it is not known
} tc_rate;

typedef struct {
    const int64_t *plan;
    size_t plan_words;
    const int64_t *shapes; // that it was tuned for, end to end
    size_t shape_count;
    size_t code;     // index into the launcher's code
    uint32_t needs;  // a bit for each operand that must not be null
    bool tuned_only; // it takes no other shapes
    int64_t least_sms;
    int64_t most_sms;
    uint32_t ignores;    // a bit for each optional operand that it lacks, which must be null
    const int64_t *cost; // an expression of the shape
    size_t cost_words;
    const tc_rate *rates;            // one for each of its shapes
    bool rivalled;                   // the vendor library was raced on its form
    uint32_t align[TC_MAX_OPERANDS]; // as tc_call has it, which is the same for every shape
} tc_variant;

// A box of shapes for which measurements chose the variant. It has only the sizes that vary.
typedef struct {
    int64_t from[TC_MAX_VARYING];
    int64_t to[TC_MAX_VARYING];
    uint32_t variant;
    bool wins; // against the vendor library
} tc_row;

// The rows of the shapes that differ only in the sizes that vary. The first that holds one counts.
typedef struct {
    int64_t fields[TC_MAX_FIELDS]; // zero for those sizes, and for arguments
    size_t first_row;
    size_t row_count;
} tc_family;

// The variants that were tuned on one model of GPU.
typedef struct {
    const char *name;
    int capability;    // 90 for sm_90a
    int64_t partition; // the SMs of the green context that it was tuned for; 0 for the whole card
    size_t field_count;
    uint32_t choices; // a bit for each field that is a choice, not a size
    const tc_variant *variants;
    size_t variant_count;
    uint32_t varying;          // a bit for each size that follows the traffic
    const tc_family *families; // in the order of their fields
    size_t family_count;
    const tc_row *rows;
    const tc_row *runs; // the box around each TC_ROWS_IN_RUN of them, so that most can be skipped
    bool by_cost;       // a shape without a row goes by predicted times, and not only by distance
    uint32_t arguments; // a bit for each field that has no say in the choice
} tc_model;

// The model of this name, else the first of this architecture, else NULL.
static inline const tc_model *tc_model_find(const tc_model *models, size_t count, const char *name,
                                            int capability) {
    const tc_model *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (models[i].capability == capability && (!found || strcmp(models[i].name, name) == 0))
            found = &models[i];
    }
    return found;
}

// Orders two shapes by the sizes and choices that do not vary. Zero means that they are of one
// family.
static inline int tc_family_order(const tc_model *model, const int64_t *a, const int64_t *b) {
    for (size_t i = 0; i < model->field_count; i++) {
        if (a[i] != b[i] && !((model->varying | model->arguments) >> i & 1))
            return a[i] < b[i] ? -1 : 1;
    }
    return 0;
}

static inline const tc_family *tc_family_find(const tc_model *model, const int64_t *fields) {
    for (size_t low = 0, high = model->family_count; low < high;) {
        size_t middle = (low + high) / 2;
        int order = tc_family_order(model, model->families[middle].fields, fields);
        if (order == 0)
            return &model->families[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

// The sizes that vary, as a row has them.
static inline void tc_row_sizes(const tc_model *model, const int64_t *fields,
                                int64_t sizes[TC_MAX_VARYING]) {
    size_t count = 0;
    memset(sizes, 0, TC_MAX_VARYING * sizeof *sizes);
    for (size_t i = 0; i < model->field_count && count < TC_MAX_VARYING; i++) {
        if (model->varying >> i & 1)
            sizes[count++] = fields[i];
    }
}

static inline bool tc_row_holds(const tc_row *row, const int64_t sizes[TC_MAX_VARYING]) {
    size_t held = 0;
    while (held < TC_MAX_VARYING && sizes[held] <= row->to[held] && sizes[held] >= row->from[held])
        held++;
    return held == TC_MAX_VARYING;
}

// NULL if no row holds the shape.
static inline const tc_row *tc_row_find(const tc_model *model, const int64_t *fields) {
    const tc_family *family = tc_family_find(model, fields);
    if (!family)
        return NULL;
    int64_t sizes[TC_MAX_VARYING];
    tc_row_sizes(model, fields, sizes);
    size_t end = family->first_row + family->row_count;
    for (size_t at = family->first_row; at < end;) {
        size_t run = at / TC_ROWS_IN_RUN;
        size_t next_run = (run + 1) * TC_ROWS_IN_RUN;
        if (!tc_row_holds(&model->runs[run], sizes))
            at = next_run;
        for (; at < next_run && at < end; at++) {
            if (tc_row_holds(&model->rows[at], sizes))
                return &model->rows[at];
        }
    }
    return NULL;
}

// The product of the sizes' ratios, which orders shapes as the sum of |log ratio| does; DBL_MAX if
// a choice differs. Dividing only once keeps equal distances equal.
static inline double tc_distance(const tc_model *model, const int64_t *a, const int64_t *b) {
    double larger = 1;
    double smaller = 1;
    for (size_t i = 0; i < model->field_count; i++) {
        if (a[i] == b[i] || model->arguments >> i & 1)
            continue;
        if (model->choices >> i & 1)
            return DBL_MAX;
        larger *= (double)(a[i] > b[i] ? a[i] : b[i]);
        smaller *= (double)(a[i] > b[i] ? b[i] : a[i]);
    }
    return larger / smaller;
}

// The first of a variant's shapes that are nearest to a call.
typedef struct {
    const tc_variant *variant;
    size_t shape;
    double distance; // DBL_MAX if it has none of that form
} tc_neighbour;

static inline tc_neighbour tc_nearest(const tc_model *model, const tc_variant *variant,
                                      const int64_t *fields) {
    tc_neighbour nearest = {variant, 0, DBL_MAX};
    for (size_t i = 0; i < variant->shape_count; i++) {
        double distance = tc_distance(model, variant->shapes + i * model->field_count, fields);
        if (distance < nearest.distance) {
            nearest.shape = i;
            nearest.distance = distance;
        }
    }
    return nearest;
}

#endif
