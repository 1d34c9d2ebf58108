#include "cli/inspect_passes.h"

#include "base/file.h"
#include "base/formats/decode.h"
#include "cli/print/passes.h"
#include "compile/cubin/disassemble.h"
#include "compile/ptx/reader.h"
#include "compile/reassemble.h"
#include "compile/toolchain/catalog.h"
#include "kernels/candidate/hook_trailer.h"
#include "kernels/candidate/settings.h"
#include "kernels/candidate/source_flags.h"

#include <string.h>
#include <strings.h>

bool inspect_passes_takes_file(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".ptx") == 0;
}

static bool refuse_options(const Args *args, const char *const *names, const char *why,
                           Error *error) {
    for (; *names; names++) {
        if (args_given(args, *names))
            return FAIL(error, STATUS_BAD_INPUT, "--%s %s", *names, why);
    }
    return true;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

// A pass may be pasted from a variant's flags, with its prefix.
static bool parse_choices(Arena *arena, const Args *args, PassChoices *choices, Error *error) {
    const Strings *given = args_all(args, "pass");
    Strings texts = {0};
    for (size_t i = 0; i < given->count; i++) {
        const char *text = given->items[i];
        PUSH(arena, &texts,
             text_starts_with(text, PASS_PREFIX) ? text + strlen(PASS_PREFIX) : text);
    }
    return passes_parse(arena, &texts, choices, error);
}

bool inspect_passes_check(Arena *arena, const Args *args, bool *wanted, Error *error) {
    const char *input = args->operands.items[0];
    const char *output = args_string(args, "output");
    bool is_file = inspect_passes_takes_file(input);
    *wanted = is_file || args_given(args, "pass") || args_given(args, "passes");
    if (is_file &&
        !refuse_options(args, NAMES("variant", "objective"), "is only for controls", error))
        return false;
    if (!*wanted)
        return refuse_options(args, NAMES("entry", "ptxas", "output"), "needs --pass", error);
    if (!args_given(args, "pass"))
        return refuse_options(args, NAMES("ptx", "sass", "output"),
                              "needs --pass here, where passes are only listed", error);
    if (output && file_same(output, input))
        return FAIL(error, STATUS_BAD_INPUT, "%s: --output would overwrite the input", output);
    if (output && !inspect_passes_takes_file(output))
        return FAIL(error, STATUS_BAD_INPUT, "%s: the name for --output must end with .ptx",
                    output);
    PassChoices choices = {0};
    return refuse_options(args, NAMES("passes"), "and --pass exclude each other", error) &&
           parse_choices(arena, args, &choices, error) &&
           (!output || file_check_writable(output, error));
}

static bool choose_ptxas(const Args *args, const CompileJob *job, Compiler *ptxas, Error *error) {
    *ptxas = job->assembler;
    return (ptxas->id && !args_given(args, "ptxas")) ||
           catalog_find(TOOL_PTXAS, args_string(args, "ptxas"), ptxas, error);
}

// Two entries of a variant may be one function, which then has the launches of both.
static bool is_launch_of(const PassSubject *subject, const KnownLaunch *known, const char *symbol) {
    return strcmp(subject->symbols.items[known->entry], symbol) == 0;
}

static bool make_kernel(Arena *arena, const PassSubject *subject, const PtxModule *module,
                        size_t entry, const Compiler *ptxas, PassKernel *kernel, Error *error) {
    const char *symbol = subject->symbols.items[entry];
    PassFacts facts = {compiler_release(ptxas)};
    size_t users = 0;
    for (size_t i = 0; i < subject->symbols.count; i++)
        users += strcmp(subject->symbols.items[i], symbol) == 0;
    if (subject->build && subject->symbols.count == 1) // a build has only the most of all entries
        facts.registers = subject->build->registers;
    if (subject->build && users == 1) {
        LaunchTraits traits = launch_traits(arena, subject->candidate, entry);
        facts.traits = arena_copy(arena, &traits, sizeof traits);
        facts.static_shared = subject->build->entries.items[entry].static_shared;
        facts.shared_max = subject->device->shared_max;
        facts.has_dependent_forms =
            kernel_trigger_count(subject->candidate->kernel, subject->device) > 0;
    }
    for (size_t i = 0; i < subject->launches.count; i++) {
        // A hook sets the grid, the block and the argument only at run time.
        if (subject->job.hook || !is_launch_of(subject, &subject->launches.items[i], symbol))
            continue;
        PUSH(arena, &facts.launches, subject->launches.items[i].launch);
        facts.maps = facts.traits ? subject->launches.items[i].maps : NULL;
    }
    return pass_kernel_make(arena, module, symbol, &facts, kernel, error);
}

// Reads the subject's PTX, and finds its ptxas and the first entry to work on.
static bool prepare(Arena *arena, const Args *args, const PassSubject *subject,
                    PassHeading *heading, PtxModule *module, Error *error) {
    int64_t entry = 0;
    *heading = (PassHeading){subject->name, subject->variant};
    if (subject->job.language == LANGUAGE_TILE)
        return FAIL(error, STATUS_BAD_INPUT, "%s: Tile C++ has no PTX for passes to rewrite",
                    subject->name);
    const char *file =
        subject->build ? arena_printf(arena, "the PTX of %s", subject->name) : subject->name;
    if (!args_integer(args, "entry", 0, (int64_t)subject->symbols.count - 1, &entry, error) ||
        !ptx_read(arena, file, subject->ptx, module, error))
        return false;
    heading->entry = (size_t)entry;
    return choose_ptxas(args, &subject->job, &heading->ptxas, error);
}

static bool list(Arena *arena, const Args *args, const PassSubject *subjects, size_t count,
                 Error *error) {
    LIST(PassListing) listings = {0};
    for (const PassSubject *subject = subjects; subject < subjects + count; subject++) {
        PassListing listing;
        PtxModule *module = NEW(arena, PtxModule);
        if (!prepare(arena, args, subject, &listing.heading, module, error))
            return false;
        size_t end = args_given(args, "entry") ? listing.heading.entry + 1 : subject->symbols.count;
        for (; listing.heading.entry < end; listing.heading.entry++) {
            if (!make_kernel(arena, subject, module, listing.heading.entry, &listing.heading.ptxas,
                             &listing.kernel, error))
                return false;
            listing.spaces = NEW_ARRAY(arena, PassSpace, PASS_COUNT);
            for (size_t i = 0; i < PASS_COUNT; i++)
                listing.spaces[i] = pass_space(arena, &listing.kernel, PASSES[i]);
            PUSH(arena, &listings, listing);
        }
    }
    passes_print_listings(arena, listings.items, listings.count, args->json);
    return true;
}

static bool assemble(Arena *arena, const PassSubject *subject, const PassHeading *heading,
                     const char *which, const char *symbol, PassSide *side, Error *error) {
    CompileJob job = subject->job;
    job.assembler = heading->ptxas;
    job.source = side->ptx == subject->ptx ? job.source : "(rewritten)"; // only for messages
    Translation input = {side->ptx};
    const char *old = subject->symbols.items[heading->entry];
    for (size_t i = 0; i < subject->symbols.count; i++) {
        const char *other = subject->symbols.items[i];
        PUSH(arena, &input.symbols, strcmp(other, old) == 0 ? symbol : other);
    }
    if (subject->build)
        input.hook = hook_trailer_image(subject->build->cubin);
    side->symbol = symbol;
    if (!reassemble(arena, &job, &input, &side->build, error))
        return false;
    return side->build.outcome == OUTCOME_OK ||
           FAIL(error, build_blames_machine(&side->build) ? STATUS_FAILED : STATUS_BAD_INPUT,
                "%s: ptxas %s fails on the PTX %s the passes: %s", subject->name,
                heading->ptxas.version, which, side->build.summary);
}

static void check_guards(Arena *arena, const PassSubject *subject, PassReport *report) {
    for (size_t i = 0; i < report->choices.count; i++) {
        const PassGuards *guards = &report->results[i].guards;
        for (size_t j = 0; j < guards->count; j++) {
            CheckedGuard checked = {guards->items[j]};
            for (size_t k = 0; k < subject->launches.count; k++) {
                const KnownLaunch *known = &subject->launches.items[k];
                if (is_launch_of(subject, known, report->before.symbol) &&
                    guard_is_broken(&checked.guard, &known->launch))
                    PUSH(arena, &checked.broken_by, known->shape);
            }
            PUSH(arena, &report->guards, checked);
        }
    }
}

// Whoever takes the file must know what it relies on.
static bool write_output(Arena *arena, const char *path, const PassSubject *subject,
                         const PassReport *report, Error *error) {
    if (subject->build &&
        file_same(path, path_join(arena, subject->job.folder, subject->job.source)))
        return FAIL(error, STATUS_BAD_INPUT, "%s: --output would overwrite the kernel's source",
                    path);
    Text text = {.arena = arena};
    for (size_t i = 0; i < report->choices.count; i++)
        text_printf(&text, "// Pass on %s: %s\n", report->after.symbol,
                    report->choices.items[i].text);
    for (size_t i = 0; i < report->guards.count; i++)
        text_printf(&text, "// Right only if %s.\n",
                    guard_describe(arena, &report->guards.items[i].guard));
    text_append(&text, report->after.ptx, strlen(report->after.ptx));
    return file_write(path, (Bytes){text.data, text.size}, error);
}

static bool apply(Arena *arena, const Args *args, const PassSubject *subject, Error *error) {
    PassReport report = {.before.ptx = subject->ptx, .shows_ptx = args_given(args, "ptx")};
    const PassHeading *heading = &report.heading;
    const char *disassembler = NULL;
    PtxModule module;
    PassKernel kernel;
    if (!parse_choices(arena, args, &report.choices, error) ||
        (args_given(args, "sass") && !disassembler_find(arena, &disassembler, error)) ||
        !prepare(arena, args, subject, &report.heading, &module, error) ||
        !make_kernel(arena, subject, &module, heading->entry, &heading->ptxas, &kernel, error))
        return false;
    report.results = NEW_ARRAY(arena, PassResult, report.choices.count);
    if (!passes_apply(arena, &kernel, &report.choices, report.results, error)) {
        error_prefix(error, "%s: ", subject->name);
        return false;
    }
    const PassResult *last = &report.results[report.choices.count - 1];
    report.after.ptx = last->ptx;
    if (!assemble(arena, subject, heading, "before", kernel.entry->name, &report.before, error) ||
        !assemble(arena, subject, heading, "after", last->symbol, &report.after, error) ||
        (disassembler &&
         (!disassemble(arena, disassembler, report.before.build.cubin, &report.before.sass,
                       error) ||
          !disassemble(arena, disassembler, report.after.build.cubin, &report.after.sass, error))))
        return false;
    check_guards(arena, subject, &report);
    const char *output = args_string(args, "output");
    if (output && !write_output(arena, output, subject, &report, error))
        return false;
    passes_print_report(arena, &report, args->json);
    return true;
}

bool inspect_passes(Arena *arena, const Args *args, const PassSubject *subjects, size_t count,
                    Error *error) {
    if (!args_given(args, "pass"))
        return list(arena, args, subjects, count, error);
    if (count > 1)
        return FAIL(error, STATUS_BAD_INPUT, "%s has %zu variants; choose one with --variant",
                    args->operands.items[0], count);
    return apply(arena, args, subjects, error);
}

bool inspect_passes_file(Arena *arena, const Args *args, Error *error) {
    const char *path = args->operands.items[0];
    Bytes raw;
    Bytes text;
    PtxModule module;
    if (!file_read(arena, path, PTX_MAX_BYTES, &raw, error) ||
        !decode_text(arena, path, raw, &text, error) ||
        !ptx_read(arena, path, text.data, &module, error))
        return false;
    PassSubject subject = {
        .name = path,
        .variant = -1,
        .job = {.source = path, .arch = module.target, .language = LANGUAGE_PTX},
        .ptx = text.data,
        .symbols = pass_kernel_symbols(arena, &module),
    };
    if (subject.symbols.count == 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: there is no .entry", path);
    return inspect_passes(arena, args, &subject, 1, error);
}
