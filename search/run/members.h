// The set of variants that was chosen under max_variants, for putting a better form of a member in
// its place on all shapes at once.
#pragma once

#include "search/run/state.h"

typedef struct {
    LIST(Trial **) places; // in the shapes' lists of what is allowed
    Trial *judge;          // its trial on the weightiest shape that it leads; may be NULL
    bool settled;          // some shape has it as its winner already
    Trials forms;          // that are raced for its place on the judge's shape, with itself first
    const Trial *successor;
} Member;

typedef LIST(Member *) Members;

// Only a trial that `may_judge` accepts becomes a judge.
Members members_list(Search *search, bool (*may_judge)(const Trial *trial));

// Does nothing unless the member has a successor that passes on every shape that it may serve.
bool member_replace(Search *search, const Member *member, Error *error);
