#include "compile/stages/pipeline.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "base/file.h"
#include "base/sort.h"
#include "compile/job/include_path.h"
#include "compile/job/lookups.h"
#include "compile/job/sources.h"
#include "compile/job/translation.h"
#include "compile/stages/hook.h"
#include "compile/stages/inspect.h"
#include "compile/stages/nvcc.h"
#include "compile/stages/ptxas.h"
#include "compile/stages/rewrite.h"
#include "compile/stages/tileiras.h"
#include "compile/stages/tool.h"
#include "compile/toolchain/hazards.h"
#include "compile/toolchain/log.h"
#include "compile/toolchain/nvrtc.h"
#include "compile/toolchain/toolkit.h"
#include "kernels/candidate/hook_trailer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    CompileJob job; // as seen from the folder where the compiler runs
    NvrtcInput input;
    Unit unit;    // of a user's source
    Map embedded; // from the name of a header in memory to its path
    struct timespec start;
} Execution;

static bool has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, suffix) == 0;
}

// The way from one folder of the embedded tree to a file in it.
static const char *embedded_way(Arena *arena, const char *folder, const char *path) {
    Text way = {.arena = arena};
    folder = path_normalize(arena, folder);
    for (; !include_name(folder, path); folder = path_folder(arena, folder))
        text_printf(&way, "../");
    text_printf(&way, "%s", include_name(folder, path));
    return way.data;
}

// NVRTC matches headers in memory by their spelling, so each gets a name from every folder.
static void offer_embedded(Execution *run, const char *folder) {
    Arena *arena = run->arena;
    const char *from = path_join(arena, run->job.folder, folder);
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++) {
        const char *name = embedded_way(arena, from, file->path);
        bool is_code =
            has_suffix(name, ".cuh") || has_suffix(name, ".h") || has_suffix(name, ".cu");
        if (!is_code || strcmp(name, run->job.source) == 0 ||
            map_get(&run->embedded, name, strlen(name)))
            continue;
        map_put(&run->embedded, name, strlen(name), (void *)path_join(arena, folder, name));
        PUSH(arena, &run->input.header_names, name);
        PUSH(arena, &run->input.header_texts, file->content.data);
    }
}

static void offer_unit(Execution *run) {
    run->input.text = run->unit.files.items[0].text;
    for (size_t i = 1; i < run->unit.files.count; i++) {
        const UnitFile *file = &run->unit.files.items[i];
        map_put(&run->embedded, file->name, strlen(file->name), (void *)file->path);
        PUSH(run->arena, &run->input.header_names, file->name);
        PUSH(run->arena, &run->input.header_texts, file->text);
    }
    // Not always, since it also turns constants into variables in the GPU's memory.
    if (run->unit.has_unmarked)
        PUSH(run->arena, &run->input.options, "--device-as-default-execution-space");
}

static void add_options(Execution *run) {
    Arena *arena = run->arena;
    const CompileJob *job = &run->job;
    Strings *options = &run->input.options;
    const char *target = job->assembler.name ? "compute" : "sm";
    PUSH(arena, options,
         arena_printf(arena, "--gpu-architecture=%s%s", target, job->arch + strlen("sm")));
    // Not --verbose: once ptxas has written a line of information, NVRTC drops its errors.
    PUSH(arena, options, "--ptxas-options=--warn-on-spills");
    PUSH(arena, options, "-DNDEBUG"); // assert would put paths into the code
    Strings folders = include_path(arena, job);
    for (size_t i = 0; i < folders.count; i++) {
        const char *folder = include_unmark(arena, folders.items[i]);
        if (job->language == LANGUAGE_TILE && include_name(TOOLKIT_MARK, folders.items[i]))
            continue; // the headers come with its NVRTC
        if (job->embedded && folder && folder[0] != '/')
            offer_embedded(run, folder);
        else if (folder && i > 0)
            PUSH(arena, options, arena_printf(arena, "--include-path=%s", folder));
    }
    for (size_t i = 0; i < job->options.count; i++) {
        if (job->embedded || !option_makes_all_device(job->options.items[i]))
            PUSH(arena, options, job->options.items[i]);
    }
}

static bool prepare(Execution *run, Error *error) {
    CompileJob *job = &run->job;
    if (!job_check_compilers(job, error) || (job_uses_default_nvrtc(job) && !nvrtc_load(error)) ||
        (job->nvrtc.name && !nvrtc_switch(job->nvrtc.path, error)))
        return false;
    Bytes text;
    if (!source_read(run->arena, job, job->source, &text, error))
        return false;
    const char *folder = job->embedded ? "/" : job->folder;
    if (chdir(folder) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: cannot enter: %s", folder, strerror(errno));
    if (!job->embedded)
        job->folder = ".";
    // NVRTC would take a name that starts with a dash for an option.
    const char *name = arena_printf(run->arena, job->source[0] == '-' ? "./%s" : "%s", job->source);
    run->input = (NvrtcInput){.name = name, .text = text.data, .entries = job->entries};
    if (job->language == LANGUAGE_PTX)
        return true;
    add_options(run);
    if (job->embedded && job->assertions)
        run->input.text = arena_printf(run->arena, "%s%s", run->input.text, job->assertions);
    if (job->embedded)
        return true;
    if (!unit_make(run->arena, job, &run->unit, error))
        return false;
    offer_unit(run);
    return true;
}

// A traced header's path as a SourceFile spells it.
static const char *recorded_path(Execution *run, const char *traced) {
    if (run->job.nvcc)
        return traced;
    const char *embedded = map_get(&run->embedded, traced, strlen(traced));
    if (embedded)
        return embedded;
    const char *name = toolkit_headers() ? include_name(toolkit_headers(), traced) : NULL;
    if (name)
        return path_join(run->arena, TOOLKIT_MARK, name);
    return run->job.embedded ? path_join(run->arena, "/", traced) : traced;
}

static bool is_before(struct timespec a, struct timespec b) {
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

// Files get their times from a clock that lags by up to a few milliseconds. Until it has passed the
// start, an edit would seem to have come before that.
static void await_file_clock(struct timespec start) {
    enum {
        MOST_NAPS = 100
    }; // in case the clock is set back
    static const double NAP = 0.0005;
    struct timespec now;
    for (int naps = 0; naps < MOST_NAPS; naps++) {
        clock_gettime(CLOCK_REALTIME_COARSE, &now);
        if (is_before(start, now))
            return;
        clock_sleep(NAP);
    }
}

// A time in the future is another machine's clock, not an edit.
static bool edited_meanwhile(const Execution *run, const char *path) {
    const char *location = source_location(run->arena, &run->job, path);
    struct stat info;
    if (!location || stat(location, &info) != 0)
        return location != NULL;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return is_before(run->start, info.st_ctim) && !is_before(now, info.st_ctim);
}

// A file that was edited during the compilation gets a digest that nothing will match.
static void record_sources(Execution *run, const Strings *traced, Map *memo, Build *build) {
    Strings paths = {0};
    PUSH(run->arena, &paths, run->job.source);
    for (size_t i = 0; i < traced->count; i++)
        PUSH(run->arena, &paths, recorded_path(run, traced->items[i]));
    sort_strings(&paths);
    for (size_t i = 0; i < paths.count; i++) {
        if (i > 0 && strcmp(paths.items[i], paths.items[i - 1]) == 0)
            continue;
        SourceFile file = {paths.items[i], source_digest(memo, &run->job, paths.items[i])};
        if (edited_meanwhile(run, file.path)) {
            file.digest = digest_of("", 0);
            build->lasting = false;
        }
        PUSH(run->arena, &build->sources, file);
    }
    build->lookups = lookups_digest(memo, &run->job, &build->sources);
}

static void refuse(Arena *arena, Error *error, Build *build) {
    *build = (Build){
        .outcome = tool_outcome_of(error),
        .lasting = build->lasting,
        .summary = arena_strdup(arena, error->message),
        .log = build->log,
        .sources = build->sources,
        .lookups = build->lookups,
    };
    error_clear(error);
}

static void read_success(Arena *arena, const Artifact *output, Build *build) {
    build->cubin = output->cubin;
    build->command = output->command;
    build->ptx = output->ptx;
    build->notes = log_notes(arena, output->log);
    for (size_t i = 0; i < output->symbols.count; i++)
        build->spill_bytes += log_spill_bytes(arena, output->log, output->symbols.items[i]);
    Error error = {0};
    if (!output->traced)
        error_set(&error, STATUS_FAILED,
                  "NVRTC did not say which headers it read, so changes to them would go unnoticed");
    if (!output->traced || !inspect_cubin(arena, &output->symbols, build, &error))
        refuse(arena, &error, build);
}

static bool would_repeat(const Artifact *output) {
    if (!output->traced)
        return false;
    return output->outcome == OUTCOME_OK ||
           (outcome_lasts(output->outcome) && !log_lacks_header(output->log));
}

static Artifact translate(Execution *run) {
    const CompileJob *job = &run->job;
    if (job->language == LANGUAGE_PTX)
        return (Artifact){
            .log = "", .traced = true, .symbols = job->entries, .ptx = run->input.text};
    if (job->nvcc)
        return nvcc_compile(run->arena, job, &run->unit);
    // NVRTC runs without an environment, but the later stages need their scratch folders.
    const char *given = getenv("TMPDIR");
    const char *scratch = arena_strdup(run->arena, given ? given : "");
    Artifact output = nvrtc_compile(run->arena, &run->input);
    setenv("TMPDIR", scratch, 1);
    return output;
}

// Applies the job's passes and runs its ptxas.
static void assemble(Arena *arena, const CompileJob *job, Artifact *output) {
    if (job->passes.count > 0)
        rewrite_ptx(arena, job, output);
    if (output->outcome == OUTCOME_OK)
        ptxas_assemble(arena, job, output);
}

static void read_output(Arena *arena, const Artifact *output, Build *build) {
    build->outcome = output->outcome;
    build->log = output->log;
    if (output->outcome == OUTCOME_OK)
        read_success(arena, output, build);
    else
        build->summary =
            output->outcome == OUTCOME_PASS_REFUSED ? output->log : log_summary(arena, output->log);
}

// Users can do nothing about the built-ins, which the tests look at instead.
static void note_hazards(Arena *arena, const CompileJob *job, const char *ptx, Artifact *output) {
    if (output->outcome == OUTCOME_OK && ptx && !job->embedded)
        output->log =
            hazards_add_to_log(arena, output->log, hazards_find(ptx, job->assembler.version));
}

static Build run_stages(Arena *arena, const CompileJob *job) {
    Execution run = {.arena = arena, .job = *job, .embedded = {.arena = arena}};
    clock_gettime(CLOCK_REALTIME, &run.start);
    if (!job->embedded)
        await_file_clock(run.start);
    Build build = {.summary = "", .log = ""};
    Error error = {0};
    if (!prepare(&run, &error)) {
        refuse(arena, &error, &build);
        return build;
    }
    Map memo = {.arena = arena};
    source_digest(&memo, &run.job, job->source); // now, while the file is as it was read
    Artifact output =
        job->language == LANGUAGE_TILE ? tileiras_compile(arena, job, run.input) : translate(&run);
    Translation translation = {output.ptx, output.symbols};
    if (output.outcome == OUTCOME_OK && translation_serves(job))
        assemble(arena, job, &output);
    if (output.outcome == OUTCOME_OK && job->hook)
        hook_compile(arena, &run.job, &output);
    note_hazards(arena, job, translation.ptx, &output);
    build.lasting = would_repeat(&output);
    record_sources(&run, &output.included, &memo, &build);
    read_output(arena, &output, &build);
    translation.hook = hook_trailer_image(build.cubin);
    if (build.outcome == OUTCOME_OK && job->language != LANGUAGE_TILE)
        build.translation = translation_pack(arena, &translation);
    return build;
}

Build pipeline_assemble(Arena *arena, const CompileJob *job, const Translation *translation) {
    Artifact output = {
        .log = "", .traced = true, .symbols = translation->symbols, .ptx = translation->ptx};
    assemble(arena, job, &output);
    if (translation->hook.size > 0)
        output.cubin = hook_trailer_append(arena, output.cubin, translation->hook);
    note_hazards(arena, job, translation->ptx, &output);
    Build build = {.lasting = would_repeat(&output), .summary = ""};
    read_output(arena, &output, &build);
    build_name_machine_fault(arena, job->source, &build);
    return build;
}

Build pipeline_run(Arena *arena, const CompileJob *job) {
    const Build *earlier = job->translation;
    Translation translation;
    if (earlier && job->assembler.path && translation_unpack(arena, earlier->cubin, &translation)) {
        Build build = pipeline_assemble(arena, job, &translation);
        translation_pass_on(earlier, &build);
        return build;
    }
    Build build = run_stages(arena, job);
    build_name_machine_fault(arena, job->source, &build);
    return build;
}
