// What comes out of one compilation, its encoding, and whether a launch fits it.
#pragma once

#include "base/hash.h"
#include "base/process/wire.h"
#include "kernels/candidate/plan.h"
#include "kernels/outcome.h"

// A file that a compilation read.
typedef struct {
    const char *path; // relative to the job's folder, or "<cuda>/NAME" within the toolkit
    Digest digest;
} SourceFile;

typedef LIST(SourceFile) SourceFiles;

typedef struct {
    const char *symbol;
    Sizes parameters;
    int64_t static_shared;
    int64_t max_threads; // that its registers and launch bounds allow in one block
} BuiltEntry;

typedef struct Build {
    Outcome outcome;
    bool lasting;        // the same job on the same sources would end alike, so it may be cached
    const char *summary; // of a failure: one line, with the file and line of the first error
    const char *log;
    SourceFiles sources; // sorted; the main source is among them
    Digest lookups;      // lookups_digest of those; {0} if it is not known
    Bytes cubin;
    Digest code; // of what affects execution; the same for the same code from any flags or folder
    LIST(BuiltEntry) entries;
    int64_t registers;   // of a thread, in the entry that has most
    int64_t spill_bytes; // of spill stores, over all entries
    Strings notes;       // ptxas's "Potential Performance Loss" lines
    Bytes translation; // packed (translation.h), if it has just been made; the cache keeps it apart

    // Not encoded, so only the compiling process has them: see compile/transcript.h.
    Strings command;
    const char *ptx;
} Build;

// A build as bytes, for a child's answer and for the cache. Decoding copies into the arena, and
// fails on anything that was cut short or is out of range.
void build_encode(Text *message, const Build *build);
bool build_decode(Arena *arena, WireReader *reader, Build *build);

// Whether the build failed because of the machine, and so says nothing of the code: the compiler
// ran out of time, memory or room, crashed, was killed, or could not be started. The summary names
// the cause, and such a build is never `lasting`.
bool build_blames_machine(const Build *build);

// Marks a failed build whose log blames the machine, and puts the cause in its summary.
void build_name_machine_fault(Arena *arena, const char *source, Build *build);

Program build_program(Arena *arena, const Build *build, const Plan *plan);

// OUTCOME_MISSING_WAIT unless every entry has the wait that a dependent launch needs.
Outcome build_check_waits(Arena *arena, const Build *build, const char **detail);

// Checks a launch against the compiled code: the count and sizes of the arguments
// (OUTCOME_BAD_ARGUMENTS), then threads and shared memory (OUTCOME_LAUNCH_REFUSED), then the
// waits of a dependent launch.
Outcome build_check_launch(Arena *arena, const Build *build, const Plan *plan, const PlanUse *use,
                           const Device *device, const char **detail);
