// Which contenders are worth racing on a shape inside a band, by their predicted times.
#pragma once

#include "search/table/contenders.h"

enum {
    MOST_CONTENDERS = 5 // in one probe
};

typedef struct {
    Contender *items[MOST_CONTENDERS];
    size_t count;
} Contenders;

// Does nothing if it is NULL or among them, or if they are full.
void contenders_add(Contenders *contenders, Contender *contender);

// The contenders that were timed near one band.
typedef struct Prospects Prospects;

// `showings` is from contenders_gather.
Prospects *prospects_list(const Search *search, const Showings *showings,
                          const ShapeSearch *anchor);

// Adds what a probe has measured. Both must outlast the prospects.
void prospects_learn(const Search *search, Prospects *prospects, const Shape *shape,
                     const Showings *showings);

// The nearest winner that can run the band, which is its own if that can, and `box` cut down to
// what it runs. NULL if there is none.
Contender *prospects_mainstay(const Search *search, const Prospects *prospects, Box *box);

// The winner of the family's shape that is nearest to this one; NULL if none admits it.
Contender *prospects_nearest_winner(const Search *search, const Prospects *prospects,
                                    const Shape *shape);

// Adds up to `most` that are predicted to be faster on the shape than the first of `contenders`.
void prospects_add_fastest(const Search *search, const Prospects *prospects, const Shape *shape,
                           size_t most, Contenders *contenders);
