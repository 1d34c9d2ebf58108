// The overlay: the folder through which the winners of a capture go back into its program.
//
// It has a cubin for each variant, and an index that says which launch gets which, and which
// configurations the autotuners are to take. All choices are made here. python/tunectl/overlay/
// only looks them up, and docs/internals/overlay.md has the format.
//
// overlay.c decides what each launch gets, index.c spells that out, and write.c puts it in the
// folder. counts.h reads what a run with the overlay leaves behind.
#pragma once

#include "controls/staleness/staleness.h"
#include "kernels/capture.h"

#define OVERLAY_INDEX "overlay.json"

// What one captured launch gets.
typedef struct {
    const CapturedLaunch *launch;
    bool searched;
    // The declared configuration that takes the captured one's place; else NULL.
    const CapturedConfiguration *pinned;

    // Of the code that runs instead of Triton's. Without any, `cubin` has no bytes.
    Bytes cubin;
    const char *file;
    const char *entry;
    int64_t threads;
    int64_t shared;
    int64_t carveout; // a percentage, or -1
    bool dependent;   // it may start before the kernel ahead of it has ended
} OverlayRule;

// The controls of one capture on one GPU.
typedef struct {
    const Controls *controls;
    const Capture *capture;
    LIST(OverlayRule) rules; // the searched ones first, each by falling share of the time
    Strings notes;           // of its staleness
    size_t tuned;            // rules with a cubin
} OverlayPart;

typedef LIST(OverlayPart) Overlay;

// `staleness` must be sound, and of this objective.
OverlayPart overlay_part(Arena *arena, const Controls *controls, const Objective *objective,
                         const Staleness *staleness);

// The same overlay always gives the same bytes. They hold no paths, and none of the program's data.
const char *overlay_index(Arena *arena, const Overlay *overlay);

// Says whether overlay_write is likely to succeed, and would replace no file of the user's.
// STATUS_BAD_INPUT if not.
bool overlay_check(Arena *arena, const char *folder, Error *error);

// Writes each file atomically and the index last, and then removes the cubins that it no longer
// names. Sets `changed` if it wrote a file.
bool overlay_write(Arena *arena, const Overlay *overlay, const char *folder, bool *changed,
                   Error *error);
