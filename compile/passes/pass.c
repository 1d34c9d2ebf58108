#include "compile/passes/pass.h"

#include <string.h>

enum {
    MAX_CHOICE_LENGTH = 4096
};

const Pass *const PASSES[] = {&ORDER_PASS,    &CONSTANT_PASS, &MULTIPLE_PASS,  &HINT_PASS,
                              &BALANCE_PASS,  &SINK_PASS,     &MAXNREG_PASS,   &MINNCTAPERSM_PASS,
                              &PRAGMA_PASS,   &NAME_PASS,     &PROMOTION_PASS, &SHARED_PASS,
                              &CARVEOUT_PASS, &CLUSTER_PASS};

const size_t PASS_COUNT = COUNT_OF(PASSES);

bool pass_find(Arena *arena, const char *name, const Pass **pass, Error *error) {
    const char *names[COUNT_OF(PASSES)];
    for (size_t i = 0; i < PASS_COUNT; i++) {
        names[i] = PASSES[i]->name;
        if (strcmp(name, names[i]) == 0) {
            *pass = PASSES[i];
            return true;
        }
    }
    return REFUSE(error, "there is no pass '%s'; %s", name,
                  text_suggest(arena, name, names, PASS_COUNT));
}

bool pass_parse(Arena *arena, const char *text, PassChoice *choice, Error *error) {
    if (strlen(text) > MAX_CHOICE_LENGTH)
        return REFUSE(error, "a pass and its setting may have at most %d characters",
                      MAX_CHOICE_LENGTH);
    size_t length = strcspn(text, "=");
    const char *name = arena_copy(arena, text, length);
    *choice = (PassChoice){.text = text};
    if (!pass_find(arena, name, &choice->pass, error))
        return false;
    if (text[length] == '\0' || text[length + 1] == '\0')
        error_set(error, STATUS_BAD_INPUT, "it has no setting");
    else if (choice->pass->parse(arena, text + length + 1, &choice->setting, error))
        return true;
    return REFUSE(error, "%s: %s (the form is %s=%s)", text, error->message, name,
                  choice->pass->form);
}

static bool make_edits(Arena *arena, const PassKernel *kernel, const Pass *pass,
                       const void *setting, PassEdits *edits, Error *error) {
    *edits = (PassEdits){
        {arena, kernel->module}, .symbol = kernel->entry->name, .version = kernel->module->version};
    return pass->rewrite(arena, kernel, setting, edits, error);
}

bool pass_apply(Arena *arena, const PassKernel *kernel, const PassChoice *choice,
                PassResult *result, Error *error) {
    PassEdits edits;
    if (!make_edits(arena, kernel, choice->pass, choice->setting, &edits, error))
        return false;
    if (edits.version > kernel->module->version)
        ptx_replace(
            &edits.writer, &kernel->module->directives.items[0],
            arena_printf(arena, ".version %d.%d", edits.version / 100, edits.version % 100));
    *result = (PassResult){.symbol = edits.symbol, .guards = edits.guards};
    result->ptx = ptx_write(&edits.writer, &result->changes);
    return true;
}

static bool takes(const PassKernel *kernel, const Pass *pass, const char *text, Error *error) {
    Arena scratch = {0};
    const void *setting = NULL;
    PassEdits edits;
    bool taken = pass->parse(&scratch, text, &setting, error) &&
                 make_edits(&scratch, kernel, pass, setting, &edits, error);
    arena_free(&scratch);
    return taken;
}

PassSpace pass_space(Arena *arena, const PassKernel *kernel, const Pass *pass) {
    PassSpace space = {0};
    Strings proposed = {0};
    Error error = {0};
    PassKernel newer = *kernel;
    newer.facts.release = PASS_NEWEST_RELEASE;
    if (!pass->propose(arena, kernel, &proposed, &error))
        PUSH(arena, &space.refusals, (PassRefusal){NULL, arena_strdup(arena, error.message), pass});
    for (size_t i = 0; i < proposed.count; i++) {
        const char *text = proposed.items[i];
        if (takes(kernel, pass, text, &error)) {
            PUSH(arena, &space.settings, text);
            continue;
        }
        PassRefusal refusal = {text, arena_strdup(arena, error.message), pass};
        refusal.needs_newer = takes(&newer, pass, text, &error);
        PUSH(arena, &space.refusals, refusal);
    }
    error_clear(&error);
    return space;
}

bool pass_need(const PassKernel *kernel, const char *feature, PassNeeds needs, PassEdits *edits,
               Error *error) {
    if (kernel->module->capability < needs.capability)
        return REFUSE(error, "%s needs sm_%d, and the target is %s", feature, needs.capability,
                      kernel->module->target);
    if (kernel->facts.release < needs.release)
        return REFUSE(error, "it needs PTX %d.%d, and so ptxas %d.%d or later", needs.version / 100,
                      needs.version % 100, needs.release / 100, needs.release % 100);
    if (edits->version < needs.version)
        edits->version = needs.version;
    return true;
}

bool pass_need_launch(const PassKernel *kernel, Error *error) {
    return kernel->facts.traits ||
           REFUSE(error, "it changes a launch, and only a manifest has one");
}

bool pass_parse_words(Arena *arena, const char *text, const char *noun, const char *const *words,
                      size_t count, const void **setting, Error *error) {
    unsigned *chosen = NEW(arena, unsigned);
    *setting = chosen;
    char *rest = arena_strdup(arena, text);
    for (char *term = strsep(&rest, ","); term; term = strsep(&rest, ",")) {
        unsigned bit = 0;
        for (size_t i = 0; i < count; i++)
            bit |= (unsigned)(strcmp(term, words[i]) == 0) << i;
        if (bit == 0)
            return REFUSE(error, "there is no %s '%s'; %s", noun, term,
                          text_suggest(arena, term, words, count));
        if (*chosen & bit)
            return REFUSE(error, "%s is given twice", term);
        *chosen |= bit;
    }
    return true;
}
