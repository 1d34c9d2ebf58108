// The search of the second space (settings_space.h) around one centre, by the model.
//
// Nothing is told to a refinement. Before each proposal it reads the shape's trials for those of
// its centre, whoever issued them, and the findings of its guides, which are the refinements of
// other centres and similar shapes. Times are kept as fractions of the centre's, so they compare.
#pragma once

#include "search/run/state.h"

typedef struct Refinement Refinement;

enum {
    MOST_GUIDES = LIVE_NEIGHBOURS + 1
};

// The centre is a sound trial without flags. `refinement` comes back NULL while the passes that it
// offers are not known, in which case a trial has been issued that will tell.
bool refinement_create(Search *search, Trial *centre, bool passes, Refinement **refinement,
                       Error *error);

// Issues the best point of a guide, if that gained and is untried here. Guides may be NULL.
bool refinement_borrow(Search *search, Refinement *refinement, Refinement *guide, bool *issued,
                       Error *error);

// Issues what it can borrow, or else the model's next point. Not `issued` means that it has ended,
// unless a trial that is still out makes a gain.
bool refinement_step(Search *search, Refinement *refinement, Refinement *const guides[MOST_GUIDES],
                     bool *issued, Error *error);
