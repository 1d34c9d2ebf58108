// The controls file: what was tuned, what won, and the evidence.
//
// A search ends in Controls, and the commands that ship, check or compare its results start from
// them. They hold the workload, the variants that ship, and for each shape the variant that it gets
// and what was measured (evidence.h). A shape that stands for a band also has a table for the rest
// of it (band_table.h). They hold no code: a variant is a kernel's name, parameters and flags, with
// the digests of the code and of the launch that were verified. So the file is small enough to
// review, and a rebuild can be checked against it. router.h turns them into the rules of a
// launcher.
//
// write.c lays the JSON out in a fixed way, and read.c validates all of it. seal.h binds each shape
// to what was verified for it and digest.h covers the rest, so that an edit by hand or by a merge
// shows. shard.h divides a workload among several searches, and merge.h joins their files.
//
// Among the subfolders, cache/ keeps builds, trials and revisions between runs. drift/ estimates
// what a changed workload would cost. staleness/ decides whether controls still hold, and launcher/
// generates the code that a user's program calls. For a capture, overlay/ does that instead.
#pragma once

#include "compile/job/build.h"
#include "compile/toolchain/compiler.h"
#include "controls/band_table.h"
#include "controls/evidence.h"
#include "controls/variant_passes.h"
#include "objectives/objective.h"

enum {
    CONTROLS_FORMAT = 2,
    CONTROLS_SIZE_LIMIT = 256 << 20
};

// One tuned shape's rule.
typedef struct {
    size_t variant;
    Evidence evidence;
    // If the variant has fixed sizes or guards, its twin stands in for it on other sizes.
    bool has_twin;
    size_t twin;
    BandTable table; // for the rest of its band, if it has one
    bool unverified; // its seal does not hold, so none of the above can be trusted
} Dispatch;

typedef struct {
    size_t kernel; // index into the controls' kernels
    Shape form;
    const char *params; // as candidate_params_text and candidate_flags_text give them
    const char *flags;
    Digest code;
    Digest launch;   // plan_digest
    bool tuned_only; // it was wrong on a ragged shape, so the launcher sends it no other shapes
    VariantPasses passes;
} Variant;

typedef struct {
    const char *name;
    const char *manifest; // NULL for a built-in
    Digest space;
    Digest recipe;
    SourceFiles sources; // that its variants read; for a kernel with none, that its default read
    Digest lookups; // lookups_digest of those sources; {0} for a built-in, or if it is not known
    bool has_tolerance;
    Tolerance tolerance;
    Compiler compiler; // nvcc, ptxas or tileiras; {0} for the controls' own NVRTC
} KernelRecord;

typedef struct {
    int64_t budget_ms; // 0 for no limit
    int64_t trials;    // 0 for no limit
    int64_t trials_run;
    uint64_t seed;
    const char *strategy;
    bool trials_reached; // by one of the shards that were merged, even if not by their sum
} Effort;

// Whether the limit on trials is what ended the search, or one of its shards.
bool effort_reached_trials(const Effort *effort);

// Which part of a search a file holds. All zero for whole controls.
typedef struct {
    int64_t index; // from 1
    int64_t count;
    int64_t from_revision; // of the whole controls that it started from, or 0

    // Of the whole workload.
    int64_t shapes;
    int64_t max_variants;
    Digest workload; // its fingerprint
} Shard;

// In memory, paths are usable from the current folder. In the file, they are relative to it.
typedef struct {
    const char *path;
    bool format_1; // it has no bands, and its launcher goes by the nearest shape alone
    int64_t revision;
    const char *name;
    const char *objective;
    bool kernels_given; // by --kernel, so they replace the objective's own
    bool complete;
    bool replayed;
    Effort effort;
    Device device;
    Compiler compiler;
    const char *timer;  // "cupti", or "events" for races in sustained windows
    const char *vendor; // "cuBLASLt 13.1.0"; NULL if none was raced
    Workload workload;
    Dispatch *dispatch;         // one for each of the workload's shapes
    LIST(KernelRecord) kernels; // all of the objective's, with a variant or not
    LIST(Variant) variants;
    bool edited;   // a seal or a fingerprint of the file does not hold
    bool unsealed; // the file is from before there were seals, and has only its fingerprints
    // Of an unsealed file, if that fingerprint does not hold. A tool that sorts keys is enough for
    // that, so the kernels are needed to judge it.
    Digest unmatched_variants;
    Shard shard; // an idle shard has nothing else but its path, and is complete
} Controls;

// Validates everything, and refuses a shard. Errors are STATUS_BAD_INPUT with file, line and cause.
bool controls_read(Arena *arena, const char *path, Controls *controls, Error *error);

// The same for a file's text, which has a zero byte after it.
bool controls_parse(Arena *arena, const char *path, Bytes text, Controls *controls, Error *error);

// Like those two, but a shard is taken too.
bool controls_read_any(Arena *arena, const char *path, Controls *controls, Error *error);
bool controls_parse_any(Arena *arena, const char *path, Bytes text, Controls *controls,
                        Error *error);

// Like controls_read_any, for a search that will measure again whatever cannot be trusted. A
// fingerprint that does not hold is no error, and only makes the controls `edited`.
bool controls_read_to_repair(Arena *arena, const char *path, Controls *controls, Error *error);

// STATUS_BAD_INPUT, with advice, if the controls are a shard.
bool controls_refuse_shard(const Controls *controls, Error *error);

// The controls or shard that writing to `path` would replace. NULL if there is nothing, if they are
// controls whose later parts no longer fit their workload, as after a bad merge, or, with `force`,
// if nothing is readable.
bool controls_read_replaced(Arena *arena, const char *path, bool force, const Controls **replaced,
                            Error *error);

// What writing new controls over others would destroy. Replayed controls are never a loss, nor are
// those of which no seal holds.
typedef enum {
    LOSS_NONE,
    LOSS_OTHER_GPU,    // they were measured on another model of GPU
    LOSS_MEASUREMENTS, // they were measured on this model, and the new ones are replayed
} ReplacementLoss;

// `device` and `replayed` describe the new controls. Commands refuse a loss without --force.
ReplacementLoss controls_replacement_loss(const Controls *previous, const Device *device,
                                          bool replayed);

// The file's text, for the folder of `controls->path`. Reading and formatting changes no byte.
const char *controls_format(Arena *arena, const Controls *controls);

// Writes atomically to `controls->path`. Sets the revision: 1 if `previous` is NULL, else its
// revision, raised if anything else differs. A file with the same text is left untouched.
// Refuses, as STATUS_FAILED, to write what controls_read_any would not take, or an unverified rule.
bool controls_write(Controls *controls, const Controls *previous, Error *error);

// A record of the kernel with no sources yet; and adding a build's sources to it. A file that is
// added in two versions gets a digest that nothing matches.
KernelRecord kernel_record(const Kernel *kernel);
void kernel_record_add_sources(Arena *arena, KernelRecord *record, const SourceFiles *sources);

// Adds the sources that earlier controls record for the kernel of that name.
void kernel_record_add_earlier(Arena *arena, KernelRecord *record, const Controls *earlier);

// The controls' rule for an entry of some workload, if they have one that is verified and whose
// races were finished, for the same band if it has one; else NULL.
const Dispatch *controls_decided(const Controls *controls, const WeightedShape *entry);
