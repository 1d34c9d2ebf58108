// Passes: rewrites of one entry's PTX that are meant to change its speed and not its results.
//
// A pass is one file with a Pass, and one row of PASSES. It is given a PassKernel (kernel.h), which
// is the module with the analyses of compile/ptx/ and with what is known of the launches. Its
// setting is a short text, so that `order=strips:y:8,reverse:x` says all that was done.
//
// Each pass states the condition under which it is sound. It checks the part that the PTX shows,
// and refuses with a reason if that fails. The part that depends on a launch's arguments it hands
// back as guards (argument.h), which whoever launches the code must check.
//
// Those in launch/ change the launch and leave the PTX alone. kernels/candidate/pass_flags.h puts
// those into the plan, along with the guards on integers.
//
// Passes make text and run no compiler. Several are applied in turn, each to the text of the one
// before. sequence.h does that. integers.h and occupancy.h hold what some passes share.
#pragma once

#include "base/formats/number.h"
#include "compile/passes/argument.h"
#include "compile/passes/kernel.h"
#include "compile/ptx/writer.h"

enum {
    PASS_NEWEST_RELEASE = 1305 // of ptxas, that any pass asks for
};

typedef enum {
    REACH_CODE,
    REACH_CHECKED_LAUNCH, // its condition is on the code, and is the same for all of its settings
    REACH_LAUNCH,         // no compilation knows of it
} PassReach;

// What a pass fills in.
typedef struct {
    PtxWriter writer;
    PassGuards guards;
    const char *symbol; // of the entry afterwards
    int version;        // of PTX that the result needs
} PassEdits;

typedef struct {
    const char *name;
    int version;           // raised whenever the same setting would give other PTX
    const char *form;      // of its settings, for messages
    const char *condition; // under which it is sound
    PassReach reach;

    // Looks at the text alone.
    bool (*parse)(Arena *arena, const char *text, const void **setting, Error *error);

    // Appends the settings worth trying; `rewrite` may still refuse some. If it can tell that there
    // are none, it fails with the reason.
    bool (*propose)(Arena *arena, const PassKernel *kernel, Strings *settings, Error *error);

    // Names what a proposed setting decides. A search tries one setting of each axis at a time, and
    // joins those of one pass with commas. NULL for a setting that is such a join already. A pass
    // without this function is one axis.
    const char *(*axis)(Arena *arena, const char *setting);

    // Checks the condition, and fails with the reason if that does not hold or nothing would
    // change.
    bool (*rewrite)(Arena *arena, const PassKernel *kernel, const void *setting, PassEdits *edits,
                    Error *error);
} Pass;

extern const Pass ORDER_PASS, CONSTANT_PASS, MULTIPLE_PASS, HINT_PASS, BALANCE_PASS, SINK_PASS,
    MAXNREG_PASS, MINNCTAPERSM_PASS, PRAGMA_PASS, NAME_PASS, PROMOTION_PASS, SHARED_PASS,
    CARVEOUT_PASS, CLUSTER_PASS;

// It is no row of PASSES, since a candidate's `dependent_launch` brings it in. It comes last.
extern const Pass DEPENDENT_PASS;

extern const Pass *const PASSES[];
extern const size_t PASS_COUNT;

// STATUS_BAD_INPUT, with a suggestion, if there is none.
bool pass_find(Arena *arena, const char *name, const Pass **pass, Error *error);

// A pass with its setting.
typedef struct {
    const Pass *pass;
    const char *text; // "NAME=SETTING"
    const void *setting;
} PassChoice;

// STATUS_BAD_INPUT unless the text is "NAME=SETTING" with a setting of that pass's form.
bool pass_parse(Arena *arena, const char *text, PassChoice *choice, Error *error);

typedef struct {
    const char *ptx;
    const char *symbol;
    PassGuards guards;
    PtxChanges changes;
} PassResult;

// A refusal is STATUS_BAD_INPUT, with the reason alone.
bool pass_apply(Arena *arena, const PassKernel *kernel, const PassChoice *choice,
                PassResult *result, Error *error);

typedef struct {
    const char *setting; // NULL if it is the whole pass that is refused
    const char *reason;
    const Pass *pass;
    bool needs_newer; // a ptxas of PASS_NEWEST_RELEASE would take it
} PassRefusal;

typedef struct {
    Strings settings; // that are worth trying, and that pass_apply takes
    LIST(PassRefusal) refusals;
} PassSpace;

PassSpace pass_space(Arena *arena, const PassKernel *kernel, const Pass *pass);

// For the passes themselves.

#define REFUSE(error, ...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)

// What a feature of PTX needs.
typedef struct {
    int version;    // of PTX: 704 for 7.4
    int release;    // of ptxas
    int capability; // of the module's target
} PassNeeds;

// Refuses a feature that the target or the assembler lacks, and otherwise raises .version for it.
bool pass_need(const PassKernel *kernel, const char *feature, PassNeeds needs, PassEdits *edits,
               Error *error);

// Refuses a change of the launch for PTX that comes without one.
bool pass_need_launch(const PassKernel *kernel, Error *error);

// A `parse` for some of these words, with commas. The setting is an unsigned with a bit for each.
// `noun` says in messages what the words are.
bool pass_parse_words(Arena *arena, const char *text, const char *noun, const char *const *words,
                      size_t count, const void **setting, Error *error);
