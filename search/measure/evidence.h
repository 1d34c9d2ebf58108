// The race that gives a winner's reported figures, from samples that had no part in choosing it.
#pragma once

#include "controls/controls.h"
#include "search/measure/recording.h"

enum {
    MOST_OMISSIONS = 16
};

typedef struct {
    const Entrant *winner;
    const Entrant *rivals[RIVAL_COUNT]; // candidates, or NULL. The winner itself may be one
    size_t rounds;
    Recording *recording; // may be NULL
    bool alone;           // these two as a Race has them
    size_t chain;

    // The winner without each of its passes. Their comparisons are filled in, and become the
    // evidence's. An entrant may be one of the rivals.
    Omissions without;
    const Entrant *omitted[MOST_OMISSIONS];

    Verdict verdict; // bad if an entrant failed during the race
    Evidence evidence;
    VendorOffer vendor;
} ReportRace;

// Adds the vendor library, and races. `evidence.rounds` is 0 if it was stopped before a round.
bool evidence_race(TimingSource *source, const Shape *shape, ReportRace *report, Error *error);

// Runs a race and, if it has a result, adds that to the recording, which may be NULL.
bool race_recorded(TimingSource *source, Recording *recording, const Shape *shape, Race *race,
                   Error *error);

// How the figures of controls were timed.
typedef enum {
    TIMED_CHAINED,
    TIMED_ALONE,
    TIMED_MIXED, // some shapes in chains, and others alone
    TIMED_IN_WINDOWS,
    TIMED_COUNT,
} Timed;

// "chained", "alone", "mixed", "windows"
extern const char *const TIMED_NAMES[TIMED_COUNT];

Timed evidence_timed(const Controls *controls);
