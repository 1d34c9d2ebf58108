// The table of operations. This is the one file of kernels/ that includes their folders.
#include "kernels/operation.h"

#include "kernels/attention/attention.h"
#include "kernels/capture.h"
#include "kernels/gemm/gemm.h"

#include <strings.h>

const Operation *const OPERATIONS[] = {&GEMM, &ATTENTION, NULL};

bool operation_find(const char *name, const Operation **op, Error *error) {
    const char *names[COUNT_OF(OPERATIONS)];
    size_t count = 0;
    for (; OPERATIONS[count]; count++) {
        names[count] = OPERATIONS[count]->name;
        if (strcasecmp(name, names[count]) == 0) {
            *op = OPERATIONS[count];
            return true;
        }
    }
    Arena arena = {0};
    error_set(error, STATUS_BAD_INPUT, "unknown operation '%s'; %s", name,
              text_suggest(&arena, name, names, count));
    arena_free(&arena);
    return false;
}

bool operation_find_stored(const char *name, const Operation **op, Error *error) {
    if (strcasecmp(name, CAPTURE.name) != 0)
        return operation_find(name, op, error);
    *op = &CAPTURE;
    return true;
}
