#include "search/run/steps.h"

#include "compile/job/lookups.h"
#include "compile/job/sources.h"
#include "compile/precompiled.h"
#include "controls/cache/builds.h"
#include "kernels/shape.h"
#include "search/prepare/hazard_warnings.h"

#include <string.h>

typedef LIST(const Winner *) Winners;

typedef struct {
    Search *search;
    Controls *controls;
    Winners distinct; // one for each variant
    Map places;       // of the variants, by what they are
} VariantTable;

// The index of the winner's variant, which is added if it is new.
static size_t place_variant(VariantTable *table, const Winner *winner) {
    Arena *arena = table->search->arena;
    const Kernels *kernels = &table->search->options.objective->kernels;
    const Candidate *candidate = winner->candidate;
    Variant variant = {0,
                       candidate->form,
                       candidate_params_text(arena, candidate),
                       candidate_flags_text(arena, candidate),
                       winner->build->code,
                       plan_digest(winner->plan)};
    while (strcmp(kernels->items[variant.kernel]->name, candidate->kernel->name) != 0)
        variant.kernel++;
    // Winners of one candidate from two versions of its sources stay apart, so that each is
    // checked. A replay's hashes are not those of any code here.
    const char *key =
        arena_printf(arena, "%zu\n%s\n%s\n%s\n%s", variant.kernel, variant.params, variant.flags,
                     shape_key(arena, table->search->op, &variant.form),
                     table->search->replaying ? "" : variant.code.hex);
    size_t *place = map_get(&table->places, key, strlen(key));
    if (!place) {
        place = arena_copy(arena, &table->distinct.count, sizeof *place);
        map_put(&table->places, key, strlen(key), place);
        PUSH(arena, &table->controls->variants, variant);
        PUSH(arena, &table->distinct, winner);
    }
    table->controls->variants.items[*place].tuned_only |= winner->tuned_only;
    return *place;
}

// Gives each distinct winner a variant, in the order of the shapes; then each twin, and then any
// that only a table has.
static Winners make_variants(Search *search, Controls *controls) {
    VariantTable table = {search, controls, .places = {.arena = search->arena}};
    for (size_t i = 0; i < search->shape_count; i++) {
        const Winner *winner = &search->shapes[i].winner;
        controls->dispatch[i] = (Dispatch){place_variant(&table, winner), winner->evidence};
    }
    for (size_t i = 0; i < search->shape_count; i++) {
        const Winner *twin = search->shapes[i].winner.twin;
        controls->dispatch[i].has_twin = twin != NULL;
        controls->dispatch[i].twin = twin ? place_variant(&table, twin) : 0;
    }
    for (size_t i = 0; i < search->shape_count; i++) {
        const ShapeSearch *shape_search = &search->shapes[i];
        BandTable *own = &controls->dispatch[i].table;
        own->made = shape_search->table.made;
        for (size_t j = 0; j < shape_search->table.rows.count; j++) {
            TableRow row = shape_search->table.rows.items[j];
            row.variant = place_variant(&table, shape_search->serving.items[row.variant]);
            PUSH(search->arena, &own->rows, row);
        }
    }
    return table.distinct;
}

// A replay has compiled nothing yet. A user's files may have changed since a winner was compiled,
// so those winners are built again, as `apply` will build them.
static bool build_winners(Search *search, const Winners *winners, RebuiltVariant *variants,
                          Error *error) {
    LIST(RebuiltVariant *) again = {0};
    for (size_t i = 0; i < winners->count; i++) {
        const Winner *winner = winners->items[i];
        variants[i] = (RebuiltVariant){*winner->candidate, .build = *winner->build};
        if (!job_for_candidate(search->arena, winner->candidate, search->device, &variants[i].job,
                               error))
            return false;
        if (search->replaying || !(winner->candidate->kernel->builtin || precompiled_in_use()))
            PUSH(search->arena, &again, &variants[i]);
    }
    size_t compiled = 0;
    return rebuild_variants(search->arena, again.items, again.count, NULL, &compiled, error);
}

static bool check_replayed(Search *search, const Winners *winners, const RebuiltVariant *variants,
                           Error *error) {
    size_t differing = 0;
    for (size_t i = 0; i < winners->count; i++) {
        const Build *build = &variants[i].build;
        if (build->outcome != OUTCOME_OK)
            return FAIL(error, STATUS_FAILED, "a recorded winner of %s does not compile: %s",
                        winners->items[i]->candidate->kernel->name, build->summary);
        differing += !digest_equal(&build->code, &winners->items[i]->build->code);
    }
    search->result->progress.compiled += winners->count;
    if (differing > 0)
        search_warn(search,
                    "%zu of the %zu winners compile to other code than was recorded, so the times "
                    "are not theirs (recorded with compiler %s, compiled with %s)",
                    differing, winners->count, search->replaying->compiler,
                    search->options.compiler->version);
    return true;
}

// Says why a winner no longer compiles to the code that was verified. Returns false.
static bool refuse_changed(Search *search, const Build *verified, const RebuiltVariant *now,
                           Error *error) {
    const CompileJob *job = &now->job;
    const char *kernel = now->candidate.kernel->name;
    if (build_blames_machine(&now->build))
        return FAIL(error, STATUS_FAILED,
                    "a winner of %s could not be built again: %s. No controls were written; run "
                    "the same command again",
                    kernel, now->build.summary);
    Map memo = {.arena = search->arena};
    const SourceFile *file = sources_changed(&memo, job, &verified->sources);
    if (file || lookups_changed(&memo, job, &verified->sources, &verified->lookups))
        return FAIL(error, STATUS_FAILED,
                    "%s changed during the search, so %s no longer compiles to the code that was "
                    "verified. No controls were written; run the same command again",
                    file ? source_location(search->arena, job, file->path) : "the include path",
                    kernel);
    for (size_t i = 0; i < verified->sources.count; i++) {
        file = &verified->sources.items[i];
        if (strcmp(file->path, job->source) == 0 &&
            !cache_forget_builds(search->options.cache, file, error))
            return false;
    }
    search->result->builds_forgotten = true;
    return FAIL(
        error, STATUS_FAILED,
        "%s compiles to other code than was verified, although none of its files changed. "
        "Its cached builds were removed and no controls were written; run the same command again",
        kernel);
}

static bool check_measured(Search *search, const Winners *winners, const RebuiltVariant *variants,
                           Error *error) {
    for (size_t i = 0; i < winners->count; i++) {
        const Build *verified = winners->items[i]->build;
        if (variants[i].build.outcome != OUTCOME_OK ||
            !digest_equal(&variants[i].build.code, &verified->code))
            return refuse_changed(search, verified, &variants[i], error);
    }
    return true;
}

// With the job of each kernel's first variant, as they are judged later. Precompiled code may lack
// its include folders here, so it leaves them unknown.
static void record_lookups(Arena *arena, const RebuiltVariant *variants, Controls *controls) {
    Map memo = {.arena = arena};
    for (size_t i = 0; i < controls->variants.count && !precompiled_in_use(); i++) {
        KernelRecord *record = &controls->kernels.items[controls->variants.items[i].kernel];
        if (record->lookups.hex[0] == '\0')
            record->lookups = lookups_digest(&memo, &variants[i].job, &record->sources);
    }
}

// A kernel that ships nothing is recorded with the sources of any of its builds or, if the shapes
// that it lost on were not measured again, with those that it had then.
static void add_bystanders(Search *search, Controls *controls) {
    const SharedBuilds *usable = builds_usable(search->builds);
    const Kernels *kernels = &search->options.objective->kernels;
    for (size_t i = 0; i < kernels->count; i++) {
        KernelRecord *record = &controls->kernels.items[i];
        for (size_t j = 0; j < usable->count && record->sources.count == 0; j++) {
            const SharedBuild *shared = usable->items[j];
            if (shared->candidate.kernel == kernels->items[i])
                kernel_record_add_sources(search->arena, record, &shared->build.sources);
        }
        if (record->sources.count == 0 && search->options.settled)
            kernel_record_add_earlier(search->arena, record, search->options.previous);
    }
}

// Most kernels nest divergent branches and few are miscompiled for it, so only `lint` tells of
// that.
static void warn_of_hazards(Search *search, const Winners *winners, const RebuiltVariant *rebuilt) {
    Strings warnings = {0};
    for (size_t i = 0; i < winners->count; i++) {
        const Winner *winner = winners->items[i];
        hazard_warnings_add(search->arena, winner->candidate->kernel, &rebuilt[i].build,
                            winner->plan, HAZARD_NESTED_DIVERGENCE, &warnings);
    }
    for (size_t i = 0; i < warnings.count; i++)
        search_warn(search, "%s", warnings.items[i]);
}

bool winners_to_controls(Search *search, Controls *controls, Error *error) {
    Arena *arena = search->arena;
    const SearchOptions *options = &search->options;
    const TimingSource *source = options->source;
    *controls = (Controls){
        .complete = true,
        .replayed = source ? search->replaying != NULL : options->previous->replayed,
        .device = *search->device,
        .compiler = *options->compiler,
        .timer = source ? source->timer : options->previous->timer,
        .vendor = search->finals.vendor,
        .workload = options->objective->workload,
        .dispatch = NEW_ARRAY(arena, Dispatch, search->shape_count),
    };
    for (size_t i = 0; i < options->objective->kernels.count; i++)
        PUSH(arena, &controls->kernels, kernel_record(options->objective->kernels.items[i]));
    for (size_t i = 0; i < search->shape_count; i++) {
        const ShapeSearch *shape_search = &search->shapes[i];
        controls->complete &= shape_search->winner.evidence.rounds > 0 &&
                              shape_search->table.made == entry_is_band(shape_search->entry);
    }

    Winners winners = make_variants(search, controls);
    RebuiltVariant *rebuilt = NEW_ARRAY(arena, RebuiltVariant, winners.count);
    if (!build_winners(search, &winners, rebuilt, error) ||
        !(search->replaying ? check_replayed : check_measured)(search, &winners, rebuilt, error))
        return false;
    for (size_t i = 0; i < winners.count; i++) {
        const Build *build = &rebuilt[i].build;
        Variant *variant = &controls->variants.items[i];
        variant->code = build->code;
        variant->passes = variant_passes_make(arena, &rebuilt[i].candidate, &rebuilt[i].job);
        kernel_record_add_sources(arena, &controls->kernels.items[variant->kernel],
                                  &build->sources);
    }
    record_lookups(arena, rebuilt, controls);
    warn_of_hazards(search, &winners, rebuilt);
    add_bystanders(search, controls);
    return true;
}
