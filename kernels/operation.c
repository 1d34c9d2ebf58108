#include "kernels/operation.h"

#include <strings.h>

const Choice BOOLEAN_CHOICES[2] = {{"false", "no off 0"}, {"true", "yes on 1"}};
const int64_t BOOLEAN_NUMBERS[2] = {0, 1};

const Field ELEMENT_TYPE = {"dtype", DTYPE_CHOICES, DTYPE_COUNT};

bool operation_same(const Operation *a, const Operation *b) {
    return a == b || (a->capture && b->capture);
}

int operation_field(const Operation *op, const char *name) {
    for (size_t i = 0; i < op->field_count; i++) {
        if (strcasecmp(name, op->fields[i].name) == 0)
            return (int)i;
    }
    return -1;
}

size_t operation_output(const Operation *op) {
    size_t index = 0;
    while (!op->operands[index].output)
        index++;
    return index;
}

uint32_t operation_optional(const Operation *op, const Shape *shape) {
    uint32_t optional = 0;
    for (size_t i = 0; i < op->operand_count; i++) {
        Extent extent = op->extent(shape, i);
        if (op->operands[i].optional && extent.elements > 0 && !extent.needed)
            optional |= UINT32_C(1) << i;
    }
    return optional;
}
