#include "controls/variant_passes.h"

#include "kernels/candidate/settings.h"

#include <stdlib.h>
#include <string.h>

VariantPasses variant_passes_make(Arena *arena, const Candidate *candidate, const CompileJob *job) {
    Text versions = {.arena = arena};
    for (size_t i = 0; i < PASS_COUNT; i++) {
        if (!candidate_flag(candidate, arena_printf(arena, PASS_PREFIX "%s", PASSES[i]->name)))
            continue;
        text_separate(&versions, " ");
        text_printf(&versions, "%s=%d", PASSES[i]->name, PASSES[i]->version);
    }
    bool implied = job->passes.count > 0 && job->language == LANGUAGE_CUDA && !job->nvrtc.name &&
                   !candidate_flag(candidate, TOOL_NAMES[TOOL_PTXAS]);
    return (VariantPasses){versions.data, implied ? job->assembler.version : NULL};
}

void variant_passes_check(JsonReader *reader, const cJSON *flags, const cJSON *versions) {
    Arena *arena = reader->arena;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, flags) {
        if (setting_kind(item->string) != SETTING_PASS)
            continue;
        const char *name = item->string + strlen(PASS_PREFIX);
        const char *text = arena_printf(arena, "%s=%s", name, json_string(reader, item, NULL));
        bool has_version = json_optional(versions, name) != NULL;
        PassChoice choice = {0};
        Error bad = {0};
        if (!pass_parse(arena, text, &choice, &bad) && (choice.pass || !has_version))
            json_fail(reader, item, "%s", bad.message);
        else if (!has_version)
            json_fail(reader, item, "has no version in pass_versions; only a search adds passes");
        error_clear(&bad);
    }
    cJSON_ArrayForEach (item, versions) {
        json_integer(reader, item, NULL, 1);
        if (!json_optional(flags, arena_printf(arena, PASS_PREFIX "%s", item->string)))
            json_fail(reader, item, "is not among the variant's flags");
    }
}

const char *variant_passes_changed(Arena *arena, const VariantPasses *recorded) {
    char *rest = recorded->versions ? arena_strdup(arena, recorded->versions) : NULL;
    for (char *version = strsep(&rest, " "); version; version = strsep(&rest, " ")) {
        const char *name = strsep(&version, "=");
        for (size_t i = 0; version && i < PASS_COUNT; i++) {
            if (strcmp(name, PASSES[i]->name) == 0 &&
                strtoll(version, NULL, 10) != PASSES[i]->version)
                return arena_printf(arena, "the pass %s was version %s and is now %d", name,
                                    version, PASSES[i]->version);
        }
    }
    return NULL;
}
