#include "compile/passes/sequence.h"

#include "kernels/candidate/settings.h"

#include <string.h>

bool passes_parse(Arena *arena, const Strings *texts, PassChoices *choices, Error *error) {
    for (size_t i = 0; i < texts->count; i++) {
        PassChoice choice;
        if (!pass_parse(arena, texts->items[i], &choice, error))
            return false;
        PUSH(arena, choices, choice);
    }
    return true;
}

bool passes_of_flags(Arena *arena, const Settings *flags, PassChoices *choices, Error *error) {
    Strings texts = {0};
    for (size_t i = 0; i < flags->count; i++) {
        const Setting *flag = &flags->items[i];
        if (setting_kind(flag->name) == SETTING_PASS)
            PUSH(arena, &texts,
                 arena_printf(arena, "%s=%s", flag->name + strlen(PASS_PREFIX), flag->value));
    }
    PassChoices given = {0};
    if (!passes_parse(arena, &texts, &given, error))
        return false;
    for (size_t i = 0; i < PASS_COUNT; i++) {
        for (size_t j = 0; j < given.count; j++) {
            if (given.items[j].pass == PASSES[i])
                PUSH(arena, choices, given.items[j]);
        }
    }
    return true;
}

bool passes_apply(Arena *arena, const PassKernel *kernel, const PassChoices *choices,
                  PassResult *results, Error *error) {
    PassKernel current = *kernel;
    for (size_t i = 0; i < choices->count; i++) {
        if (i > 0 && !pass_kernel_read(arena, kernel->module->file, results[i - 1].ptx,
                                       results[i - 1].symbol, &kernel->facts, &current, error))
            return false;
        if (!pass_apply(arena, &current, &choices->items[i], &results[i], error)) {
            error_prefix(error, "%s is refused: ", choices->items[i].text);
            return false;
        }
    }
    return true;
}
