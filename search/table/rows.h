// The rows of one band's table while it is being made.
#pragma once

#include "search/table/probe.h"

typedef struct BandRows BandRows;

// Probes the band's corners and gives it one row, or none if nothing can run it. When time is up,
// fewer contend. `showings` is from contenders_gather.
bool rows_open(Search *search, const Showings *showings, ShapeSearch *anchor, BandRows **rows,
               Error *error);

size_t rows_count(const BandRows *rows);

// What the best cut may save of the objective for the time that it takes; negative if there is
// none.
double rows_worth(const BandRows *rows);

// Makes that cut. The row stays whole if either side cannot be measured.
bool rows_cut(Search *search, BandRows *rows, Error *error);

// Chooses again for each row whose variant a later probe has found wrong.
bool rows_settle(Search *search, BandRows *rows, Error *error);

// Makes the anchor's table of them. False if a part of the band is left without a variant.
bool rows_write(Search *search, const BandRows *rows);
