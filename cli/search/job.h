// The state of the `search` command, and its steps in order.
//
// search.c has the options and drives the steps below, which all work on one SearchJob. `model`
// drives them too. The search itself is in search/; this folder decides what to ask of it, and what
// to do with its result.
//
// request.c reads the objective and any earlier controls, and judges how much of them can be kept.
// outputs.h refuses an output that would replace an input, and shard.c narrows the objective for
// --shard. If the earlier controls are sufficient, the command ends there. Otherwise setup.c finds
// the compilers, opens the GPU or the recording, and opens the cache. A search that hoped to do
// with the cache alone is set up and run once more if it turns out to need the GPU.
//
// run.c does those attempts. A signal only asks the search to stop, and run.c then still writes the
// best that was verified, if that makes usable controls. report.c prints the result.
#pragma once

#include "cli/frame/command.h"
#include "search/measure/evidence.h"
#include "search/measure/source_gpu.h"
#include "search/resume.h"
#include "search/search.h"

// The rows that `model` has too.
#define SEED_OPTION                                                                                \
    { "seed", "N", "Of the search and its data (default 0)" }
#define CACHE_OPTION                                                                               \
    { "cache", "DB", "The cache (default $TUNECTL_CACHE, else in the XDG cache folder)" }

extern const Command SEARCH_COMMAND;

// For one of several searches that have one budget and one progress line. All are in seconds.
typedef struct {
    double whole;   // their budget, or 0 for no limit
    double spent;   // before this search
    double seconds; // that this search may take, or 0 for no limit
} SearchShare;

typedef struct {
    Arena *arena;
    const Args *args;
    const char *output;
    const volatile sig_atomic_t *stop;
    double started;
    Objective objective;
    Compiler compiler;
    SearchRequest request;
    Timed timing;             // of races in bursts: chained or alone
    Shard shard;              // if there is one, `objective` has only its shapes
    const Controls *replaced; // what the output holds, if it is readable
    const Controls *existing; // what the search starts from: the same, or what --from names
    Resume resume;
    SearchOptions options;
    Worker *worker;
    Cache *cache;
    const SearchShare *share; // or NULL
    bool saved;               // the controls were written
} SearchJob;

// For the arguments of SEARCH_COMMAND. It needs search_close.
SearchJob search_job(Arena *arena, const Args *args);
void search_close(SearchJob *job);

// Reads the options, the objective and the earlier controls, and judges what can be kept.
bool search_read_request(SearchJob *job, Error *error);

// Its part for --shard, once the objective and the output have been read.
bool search_read_shard(SearchJob *job, Error *error);

// All that a shard with no shapes does.
bool search_write_idle_shard(const SearchJob *job, Error *error);

// Sets up, searches, and saves the controls if they are usable. From here on, SIGINT and SIGTERM
// only set `stop`. A search that was stopped succeeds, but is not both `saved` and complete.
bool search_measure(SearchJob *job, SearchResult *result, Error *error);

// Whether such a signal has come; and letting those two end the program again.
bool search_was_signalled(void);
void search_release_signals(void);

// Sets the error for such a search, and returns false.
bool search_fail_interrupted(const SearchJob *job, const SearchResult *result, Error *error);

// Finds the compilers, opens the GPU or recording if one is needed and the cache, and fills in
// `options`. May be called again once more shapes are unsettled.
bool search_set_up(SearchJob *job, Error *error);

// Its part for a capture: takes the launches that cannot be measured out of the objective.
bool search_examine_launches(SearchJob *job, Error *error);

// Whether so many seconds are enough beyond the budget for a warning.
bool search_overran(double budget, double seconds);

// Prints the result's warnings and notes.
void search_report_warnings(const SearchResult *result);

void search_announce(const SearchJob *job);
void search_report(const SearchJob *job, const SearchResult *result);
void search_report_nothing_to_do(const SearchJob *job);
