#include "controls/launcher/generate.h"

#include "base/embedded.h"
#include "base/map.h"
#include "controls/launcher/parts.h"

#include <assert.h>
#include <inttypes.h>
#include <string.h>

bool launcher_add(Arena *arena, Launcher *launcher, LauncherModel model, Error *error) {
    const Controls *added = model.controls;
    size_t place = 0;
    for (size_t i = 0; i < launcher->models.count; i++) {
        const Controls *held = launcher->models.items[i].controls;
        if (held->workload.op != added->workload.op)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s and %s are both named '%s', but are for %s and %s; rename an objective",
                        held->path, added->path, launcher->name, held->workload.op->name,
                        added->workload.op->name);
        int order = strcmp(held->device.name, added->device.name);
        if (order == 0)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s and %s are both '%s' on the %s; leave one out, or rename its objective",
                        held->path, added->path, launcher->name, added->device.name);
        place += order < 0;
    }
    PUSH(arena, &launcher->models, model);
    LauncherModel *models = launcher->models.items;
    memmove(models + place + 1, models + place,
            (launcher->models.count - 1 - place) * sizeof model);
    models[place] = model;
    return true;
}

const char *generate_text(const char *path) {
    const EmbeddedFile *file = embedded_find(path);
    assert(file);
    return file->content.data;
}

// Appends an embedded header, with those that it includes in their places; each of them only once.
static void paste_header(Text *text, const char *path, Map *pasted) {
    static const char INCLUDE[] = "#include \"";
    if (map_get(pasted, path, strlen(path)))
        return;
    map_put(pasted, path, strlen(path), text);
    for (const char *line = generate_text(path); *line != '\0';) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        if (strncmp(line, INCLUDE, strlen(INCLUDE)) == 0) {
            const char *name = line + strlen(INCLUDE);
            paste_header(text, arena_copy(text->arena, name, strcspn(name, "\"")), pasted);
        } else {
            text_append(text, line, length);
        }
        line += length;
    }
}

static const char *runtime_text(Arena *arena) {
    Text text = {.arena = arena};
    Map pasted = {.arena = arena};
    paste_header(&text, "kernels/runtime/launcher.h", &pasted);
    return text_string(&text);
}

// Comment lines that say what the launcher was made from.
static const char *summary_text(Arena *arena, const Launcher *launcher) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < launcher->models.count; i++) {
        const Controls *controls = launcher->models.items[i].controls;
        text_printf(&text, "// Tuned %s for %s (sm_%d), from revision %" PRId64 " of its controls",
                    controls->workload.op->name, generate_literal(arena, controls->device.name),
                    arch_number(controls->device.arch), controls->revision);
        text_printf(&text, "%s%s.\n", controls->replayed ? ", replayed" : "",
                    controls->complete ? "" : ", incomplete");
    }
    return text_string(&text);
}

Bytes generate_fill(Arena *arena, const char *path, const Placeholder *placeholders) {
    Text text = {.arena = arena};
    const char *rest = generate_text(path);
    for (const char *at = strchr(rest, '@'); at; at = strchr(rest, '@')) {
        text_append(&text, rest, (size_t)(at - rest));
        const char *name = arena_copy(arena, at + 1, strcspn(at + 1, "@"));
        const Placeholder *found = placeholders;
        while (found->name && strcmp(found->name, name) != 0)
            found++;
        assert(found->name);
        text_append(&text, found->text, strlen(found->text));
        rest = at + strlen(name) + 2;
        rest += *rest == '\n' && text.data[text.size - 1] == '\n';
    }
    text_append(&text, rest, strlen(rest));
    return (Bytes){text.data, text.size};
}

Generated launcher_generate(Arena *arena, const Launcher *launcher) {
    Generated generated = {.name = launcher->name};
    const Operation *op = launcher->models.items[0].controls->workload.op;
    InterfaceParts interface = generate_interface(arena, launcher);
    TableParts tables = generate_tables(arena, launcher, &generated);
    const Placeholder placeholders[] = {
        {"name", launcher->name},
        {"NAME", interface.prefix},
        {"summary", summary_text(arena, launcher)},
        {"choices", interface.choices},
        {"members", interface.members},
        {"reads", interface.reads},
        {"field_count", arena_printf(arena, "%zu", op->field_count)},
        {"operand_count", arena_printf(arena, "%zu", op->operand_count)},
        {"runtime", runtime_text(arena)},
        {"cubins", tables.cubins},
        {"codes", tables.codes},
        {"variants", tables.variants},
        {"models", tables.models},
        {"cuda", tables.cuda},
        {NULL, NULL},
    };
    generated.header =
        (GeneratedFile){arena_printf(arena, "%s.h", launcher->name),
                        generate_fill(arena, "controls/launcher/launcher.h.in", placeholders)};
    generated.source =
        (GeneratedFile){arena_printf(arena, "%s.c", launcher->name),
                        generate_fill(arena, "controls/launcher/launcher.c.in", placeholders)};
    return generated;
}
