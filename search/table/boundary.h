// Where to cut a box of shapes: at a boundary, past which a variant needs another tile or wave.
#pragma once

#include "search/table/contenders.h"

typedef struct {
    size_t field;
    int64_t last; // size before the cut
    double jump;  // by which the cost rises across it, as a fraction
} Cut;

// The steepest rise of the contender's cost from one size to the next, with the other sizes at
// their largest. Its jump is 0 if there is none that matters.
Cut boundary_steepest(const Search *search, const Contender *contender, const Box *box);

// At the geometric middle of one size, which the box has several of, or at a multiple of 8 near
// that.
Cut boundary_middle(const Box *box, size_t field);

// The size with the most doublings.
size_t boundary_widest(const Box *box);
