// Verifying and racing a few contenders on one shape of a band.
#pragma once

#include "search/table/prospects.h"

enum {
    PROBE_WINDOWS = 2 // of each entrant, under sustained load
};

// The rounds that choose among the contenders are not those that are reported.
typedef struct {
    Shape shape;
    Contenders contenders;          // those that passed and were raced
    double scores[MOST_CONTENDERS]; // of what is minimized
    Probe reports[MOST_CONTENDERS];
    Showings showings;
} Probed;

// 0 and NULL for a contender that was not raced there.
double probed_score(const Probed *probed, const Contender *contender);
const Probe *probed_report(const Probed *probed, const Contender *contender);

// A contender that is wrong becomes `tuned_only`, with a warning. If it is the winner of that
// very shape, the shape is marked `overturned` instead of the warning. `anchor` is the band's.
bool probe_shape(Search *search, const ShapeSearch *anchor, const Contenders *contenders,
                 const Shape *shape, const Probed **probed, Error *error);
