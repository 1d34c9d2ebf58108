#include "search/table/boundary.h"

#include <math.h>

static double cost_at(const Search *search, const Contender *contender, const Box *box,
                      size_t field, int64_t size) {
    Shape shape = box->to;
    shape.field[field] = size;
    return contender_cost(search, contender, &shape);
}

// A wide range is looked at in strides, and then its steepest stride again.
static Cut steepest_along(const Search *search, const Contender *contender, const Box *box,
                          size_t field) {
    enum {
        STRIDES = 64
    };
    int64_t first = box->from.field[field];
    int64_t last = box->to.field[field];
    Cut cut = {field, first, 0};
    for (int64_t stride = 0; stride != 1 && first < last;) {
        stride = (last - first - 1) / STRIDES + 1;
        cut = (Cut){field, first, 0};
        double before = cost_at(search, contender, box, field, first);
        for (int64_t size = first; size < last; size += stride) {
            int64_t next = size + stride < last ? size + stride : last;
            double after = cost_at(search, contender, box, field, next);
            if (before > 0 && after / before - 1 > cut.jump)
                cut = (Cut){field, size, after / before - 1};
            before = after;
        }
        first = cut.last;
        last = first + stride < last ? first + stride : last;
    }
    return cut;
}

Cut boundary_steepest(const Search *search, const Contender *contender, const Box *box) {
    static const double LEAST_JUMP = 0.02;
    Cut steepest = {0};
    for (size_t i = 0; i < search->op->field_count; i++) {
        Cut cut = steepest_along(search, contender, box, i);
        if (cut.jump >= LEAST_JUMP && cut.jump > steepest.jump)
            steepest = cut;
    }
    return steepest;
}

Cut boundary_middle(const Box *box, size_t field) {
    enum {
        GRANULE = 8 // of which tiles are multiples
    };
    int64_t middle = (int64_t)sqrt((double)box->from.field[field] * (double)box->to.field[field]);
    int64_t round = (middle + GRANULE / 2) / GRANULE * GRANULE;
    bool inside = round >= box->from.field[field] && round < box->to.field[field];
    return (Cut){field, inside ? round : middle, 0};
}

size_t boundary_widest(const Box *box) {
    size_t field = 0;
    double widest = 1;
    for (size_t i = 0; i < MAX_FIELDS; i++) {
        double from = (double)box->from.field[i];
        double to = (double)box->to.field[i];
        if (to > widest * from) {
            widest = to / from;
            field = i;
        }
    }
    return field;
}
