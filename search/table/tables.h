// The dispatch tables of a search's bands.
//
// Once every shape has its winner, contenders.h gathers those and the runners-up with other tiles.
// prospects.h picks the few whose costs promise most on a shape, and probe.h verifies and races
// them there, beside the vendor library. A band starts as one row, probed on both corners. While
// there is time, the row with most to gain is then cut in two where boundary.h finds that a variant
// starts another tile or wave, and the two sides of the cut are probed. span.h and rows.h do that
// for one band.
#pragma once

#include "search/run/state.h"

// Seconds of the budget to keep for tables_make.
double tables_reserve(const Search *search, double budget);

// Makes the table of each band that has none. Does nothing unless every shape has its winner. Once
// the search is told to stop, the remaining bands stay without.
//
// If a probe finds a winner wrong on its own shape, that is rejected and the shape has no winner.
// No table is made then, and `reopened` is set.
bool tables_make(Search *search, bool *reopened, Error *error);
