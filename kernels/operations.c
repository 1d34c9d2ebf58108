// The table of operations. This is the one file of kernels/ that includes their folders.
#include "kernels/operation.h"

#include "kernels/attention/attention.h"
#include "kernels/capture.h"
#include "kernels/experts/experts.h"
#include "kernels/gemm/gemm.h"
#include "kernels/grouped_gemm/grouped_gemm.h"
#include "kernels/varlen_attention/varlen_attention.h"

#include <strings.h>

const Operation *const OPERATIONS[] = {&GEMM,         &ATTENTION, &VARLEN_ATTENTION,
                                       &GROUPED_GEMM, &EXPERTS,   NULL};

// `further` may be NULL.
static bool find(const char *name, const Operation *further, const Operation **op, Error *error) {
    const char *names[COUNT_OF(OPERATIONS)];
    size_t count = 0;
    for (; count < COUNT_OF(OPERATIONS) && (OPERATIONS[count] || further); count++) {
        const Operation *each = OPERATIONS[count] ? OPERATIONS[count] : further;
        names[count] = each->name;
        if (strcasecmp(name, each->name) == 0) {
            *op = each;
            return true;
        }
    }
    Arena arena = {0};
    error_set(error, STATUS_BAD_INPUT, "unknown operation '%s'; %s", name,
              text_suggest(&arena, name, names, count));
    arena_free(&arena);
    return false;
}

bool operation_find(const char *name, const Operation **op, Error *error) {
    return find(name, NULL, op, error);
}

bool operation_find_stored(const char *name, const Operation **op, Error *error) {
    return find(name, &CAPTURE, op, error);
}
