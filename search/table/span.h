// One row of a table while it is being made: its probes, its variant, and where it would be cut.
#pragma once

#include "search/table/boundary.h"
#include "search/table/probe.h"

// What the rows of one band share.
typedef struct {
    Search *search;
    ShapeSearch *anchor;
    Prospects *prospects;
    Contender *mainstay;
    LIST(const Probed *) sides; // of any row, since its halves may have the same
} Band;

// What the row's variant did on the other corners and in the centre of a box with several ranges.
typedef struct {
    double lowest; // speedup; 0 if none was probed
    size_t field;  // that moves the speedup most
} Sides;

// The box between two probes.
typedef struct {
    const Probed *from;
    const Probed *to;
    Contender *choice; // audited, and raced on both; NULL if there is none
    Sides sides;
    Cut cut;      // where it would be cut
    double worth; // of doing so; negative if it is not to be
} Span;

// Makes the span that of the box. It keeps those of its probes that are corners of the box, and
// races `contenders` on the others. Their first is the one to beat.
bool span_make(Band *band, const Contenders *contenders, const Box *box, Span *span, Error *error);

// Leaves a choice that has passed every check so far, or none.
bool span_choose(Band *band, Span *span, Error *error);

bool span_is_served(const Span *span);

Box span_box(const Span *span);

// Whether its choice is expected to be as fast as the vendor library throughout.
bool span_wins(const Span *span);
