// What a search can take over from the controls that it is to replace.
#pragma once

#include "controls/staleness/staleness.h"

typedef struct {
    const Objective *objective;
    Effort effort; // as asked for
    bool kernels_given;
    bool replay;
    bool force;
    bool no_passes; // controls that have some are then searched again
    bool rewrite;   // the file must be written even if every winner is kept
} SearchRequest;

typedef struct {
    bool current;    // they are fresh and complete, and no replay that a real search should replace
    bool sufficient; // and they are all that was asked for, so there is nothing to do
    Strings reasons; // why they are stale
    Strings notes;   // what changed without harm
    size_t unsettled;              // how many shapes must be measured
    const RebuiltVariant *settled; // as SearchOptions has it
    bool reweigh;                  // likewise; `unsettled` is then 0

    // Drift is tolerated, and only the file's origin is to be rewritten: the search must be given
    // the workload as tuned, or small steps could add up to any loss.
    bool as_tuned;
    // Drift is not tolerated, and some tuned shapes deserve more trials if there is a GPU.
    const Drift *starved;
} Resume;

// `previous` may be NULL.
bool resume_judge(Arena *arena, const Controls *previous, const SearchRequest *request,
                  Resume *resume, Error *error);

// Once there is a GPU: counts the starved shapes among those to be measured.
void resume_reopen_starved(const Controls *previous, Resume *resume);
