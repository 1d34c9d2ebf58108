#include "objectives/import/grid.h"

#include "kernels/varlen_attention/varlen_attention.h"

// Below this a GEMM is bound by memory, so that twice the rows cost little more.
enum {
    FINER_FROM = 256
};

int64_t grid_power(int64_t size) {
    int64_t power = 1;
    while (power < size)
        power *= 2;
    return power;
}

int64_t grid_size(int64_t size) {
    int64_t power = grid_power(size);
    int64_t between = power / 4 * 3;
    return power > FINER_FROM && size <= between ? between : power;
}

Shape grid_shape(const Operation *op, const Shape *shape, int spared) {
    if (op == &VARLEN_ATTENTION && shape->field[VARLEN_TOKENS] > 0)
        return *shape; // other sizes would give it another mix
    Shape rounded = *shape;
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].varies && (int)i != spared)
            rounded.field[i] = grid_size(rounded.field[i]);
    }
    Error too_large = {0};
    bool valid = op->validate(&rounded, &too_large);
    error_clear(&too_large);
    return valid ? rounded : *shape;
}
