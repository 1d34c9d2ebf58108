// The code that may serve a row of a table, with the times from which its speed is predicted.
//
// A winner's tiles fit its own shape, and a little below that another tile fits better. So beside
// the winners, the pool has each shape's fastest trial for every other way of cutting it into tiles
// and waves. Those are runners-up. None needs compiling, and one is audited only if it is to ship.
#pragma once

#include "kernels/manifest/expr.h"
#include "kernels/runtime/model.h"
#include "search/run/state.h"

// One code and launch, which may have been timed on several shapes.
typedef struct {
    Winner *winner; // it becomes `tuned_only` if it is found wrong on any shape
    Expr cost;
    Trial *unaudited; // of a runner-up, until contender_audit
} Contender;

// A contender's time on one shape.
typedef struct {
    Contender *contender;
    tc_rate rate;
    bool won;
} Showing;

// What was timed on one of the workload's shapes. Its winner is first, and then any twin.
typedef LIST(Showing) Showings;

// One for each shape, all of which must have their winners. Under max_variants there are no
// runners-up.
const Showings *contenders_gather(Search *search);

// A wave that is partly filled runs faster than an estimate allows for, so a tile that wastes one
// would promise too much where it fits. This raises each time to what the estimate makes of the
// fastest showing of the same kernel.
void showings_temper(Showings *showings);

bool contender_admits(const Search *search, const Contender *contender, const Shape *shape);

// 0 if it is not known.
double contender_cost(const Search *search, const Contender *contender, const Shape *shape);

// The box with its corners moved inwards to shapes that the contender admits. False if it finds no
// such shapes.
bool contender_fit(const Search *search, const Contender *contender, Box *box);

// Gives a runner-up the checks that a winner has had.
bool contender_audit(Search *search, Contender *contender, Error *error);
