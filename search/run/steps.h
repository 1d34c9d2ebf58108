// The steps of a search, in the order in which search/search.c runs them. Each group is in the file
// that its heading names.
#pragma once

#include "search/run/state.h"

// --- setup.c ---

// Makes a ShapeSearch for each shape, and a KernelSearch for each kernel that competes for it.
bool search_create(Arena *arena, const SearchOptions *options, SearchResult *result, Search *search,
                   Error *error);

// --- precompiled_space.c, a part of setting up when only precompiled code may be used ---

// Lists, as the kernel's space, each precompiled setting with all of its run-time values.
bool precompiled_space_list(Search *search, const KernelSearch *kernel_search, Error *error);

// --- search/explore/warm_start.c ---

// Adopts the cached trials that still hold, tells the strategies of the rest and of similar shapes
// and GPUs, and issues the defaults and the earlier controls' winners.
bool warm_start(Search *search, Error *error);

// --- search/explore/probes.c, which looks for parameters without effect in users' kernels ---

// Asks for the builds that will tell. They are optional, so a short budget may end before them.
bool probes_start(Search *search, Error *error);

// Warns of what the builds that have finished show.
void probes_report(Search *search);

// --- search/explore/explore.c, the main loop ---

// Keeps the compilers and the GPU busy with the trials that promise most. Ends when the trials are
// used up, the spaces are exhausted, or only the time is left that the steps after it need. It
// brings the search's deadline forward by what winners_to_controls will take.
bool explore(Search *search, Error *error);

// --- max_variants.c, which chooses the set of variants that serves the whole workload best ---

// What an earlier winner's time is multiplied by, so that noise does not change the set.
#define MAX_VARIANTS_INCUMBENT 0.99

// Seconds of the budget to keep for max_variants_choose.
double max_variants_reserve(const Search *search, double budget);

// Tries the shapes' leaders on each other until `deadline`, chooses the set, and fills in each
// shape's `allowed`. Does nothing if the workload is not capped. Without a timing source, it
// chooses none unless the cache has the trials of every shape's best on all the others.
bool max_variants_choose(Search *search, double deadline, Error *error);

// If the finals rejected every chosen variant of some shape, forgets the set and all winners, so
// that another can be chosen. Returns whether it did.
bool max_variants_reopen(Search *search);

// --- reweigh.c, for when only the weights changed under max_variants ---

// After the warm start: whether the cache had trials of every shape, so that exploring can be
// skipped.
bool reweigh_has_trials(const Search *search);

// After max_variants_choose: a pairing of shape and variant that the previous controls, or a
// revision in the cache, audited and raced keeps its evidence and is not measured again. If the
// whole set of one of those is as fast as the chosen one, within noise, it takes its place.
bool reweigh_adopt(Search *search, Error *error);

// --- finals.c ---
// Trials only nominate: a heat picks the finalists, a final picks the winner, its idle settings are
// dropped (prune.h), an audit checks it again, and a fresh race gives the figures that are
// reported. The leaders' dependent forms join them here; see dependent.h.

// Seconds of the budget to keep for finals_run.
double finals_reserve(const Search *search, double budget);

// Sets each shape's winner, with as many rounds as the time allows. Once the search is told to
// stop, the remaining shapes get their best audited trial, unraced.
bool finals_run(Search *search, Error *error);

// --- winners.c ---

// Every shape must have its winner. A replay compiles them here. Fails if a user's kernel no longer
// compiles to the code that was verified.
bool winners_to_controls(Search *search, Controls *controls, Error *error);
