#include "kernels/manifest/kernel.h"

#include "base/embedded.h"
#include "base/file.h"
#include "kernels/capture.h"
#include "kernels/manifest/rules.h"

#include <string.h>

typedef LIST(Kernel *) Builtins;

static bool ends_with(const char *text, const char *end) {
    size_t length = strlen(text);
    return length >= strlen(end) && strcmp(text + length - strlen(end), end) == 0;
}

// Every manifest in the operation's folder, apart from the reference and those that are only bases.
static bool read_builtins(Arena *arena, const Operation *op, Builtins *builtins, Error *error) {
    const char *folder = arena_printf(arena, "kernels/%s/", op->name);
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++) {
        if (strncmp(file->path, folder, strlen(folder)) != 0 || !ends_with(file->path, ".yaml") ||
            ends_with(file->path, "_base.yaml") || strcmp(file->path, op->reference) == 0)
            continue;
        Kernel *kernel = NULL;
        if (!kernel_read_embedded(arena, file->path, &kernel, error))
            return false;
        PUSH(arena, builtins, kernel);
    }
    return true;
}

static bool same_manifest(Arena *arena, const Kernel *a, const Kernel *b) {
    if (a->builtin || b->builtin)
        return a->builtin == b->builtin && strcmp(a->path, b->path) == 0;
    return strcmp(path_absolute(arena, a->path), path_absolute(arena, b->path)) == 0;
}

static bool has_name(const Kernels *kernels, const char *name) {
    for (size_t i = 0; i < kernels->count; i++) {
        if (strcmp(name, kernels->items[i]->name) == 0)
            return true;
    }
    return false;
}

static void add_kernel(Arena *arena, Kernels *kernels, Kernel *kernel) {
    for (size_t i = 0; i < kernels->count; i++) {
        if (same_manifest(arena, kernels->items[i], kernel))
            return;
    }
    const char *name = kernel->name;
    for (size_t number = 2; has_name(kernels, kernel->name); number++)
        kernel->name = arena_printf(arena, "%s_%zu", name, number);
    PUSH(arena, kernels, kernel);
}

static bool add_manifest(Arena *arena, const Operation *op, const char *path, Kernels *kernels,
                         Error *error) {
    if (ends_with(path, ".cu") || ends_with(path, ".ptx"))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s is a kernel's source; name the YAML manifest that describes it", path);
    Kernel *kernel = NULL;
    if (!kernel_read(arena, path, &kernel, error))
        return false;
    if (kernel->op != op)
        return FAIL(error, STATUS_BAD_INPUT, "%s is a kernel for %s, not for %s", path,
                    kernel->op->name, op->name);
    add_kernel(arena, kernels, kernel);
    return true;
}

bool kernel_resolve(Arena *arena, const Operation *op, const char *name, const char *folder,
                    Kernels *kernels, Error *error) {
    const char *path = path_join(arena, folder, name);
    if (strpbrk(name, "/."))
        return add_manifest(arena, op, path, kernels, error);
    Builtins builtins = {0};
    if (!read_builtins(arena, op, &builtins, error))
        return false;
    Strings names = {0};
    PUSH(arena, &names, "builtin");
    bool found = false;
    for (size_t i = 0; i < builtins.count; i++) {
        PUSH(arena, &names, builtins.items[i]->name);
        if (strcmp(name, "builtin") == 0 || strcmp(name, builtins.items[i]->name) == 0) {
            add_kernel(arena, kernels, builtins.items[i]);
            found = true;
        }
    }
    if (found)
        return true;
    if (file_exists(path))
        return add_manifest(arena, op, path, kernels, error);
    if (builtins.count == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "there is no built-in %s kernel; give the path of a manifest", op->name);
    return FAIL(error, STATUS_BAD_INPUT,
                "'%s' is neither a manifest's path nor a built-in %s kernel; %s", name, op->name,
                text_suggest(arena, name, names.items, names.count));
}

const char *kernel_files_text(Arena *arena, const Kernel *kernel) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < kernel->files.count; i++) {
        text_separate(&text, " or ");
        text_printf(&text, "%s", kernel->files.items[i]);
    }
    return text_string(&text);
}

bool param_lists(const Param *param, int64_t value) {
    for (size_t i = 0; i < param->count; i++) {
        if (param->values[i] == value)
            return true;
    }
    return false;
}

uint32_t kernel_required_params(const Kernel *kernel) {
    const Conditions *requirements = &kernel->rules->requirements;
    uint32_t params = 0;
    for (size_t i = 0; i < requirements->count; i++)
        params |= expr_uses(&requirements->items[i].expr, TC_OP_PARAM);
    return params;
}

int kernel_param(const Kernel *kernel, const char *name) {
    for (size_t i = 0; i < kernel->param_count; i++) {
        if (strcmp(name, kernel->params[i].name) == 0)
            return (int)i;
    }
    return -1;
}

const Configuration *kernel_configuration(const Kernel *kernel, const int64_t *params) {
    for (size_t i = 0; i < kernel->rules->configurations.count; i++) {
        const Configuration *configuration = &kernel->rules->configurations.items[i];
        if (memcmp(configuration->params, params, kernel->param_count * sizeof *params) == 0)
            return configuration;
    }
    return NULL;
}

const Rules *kernel_rules(const Kernel *kernel, const int64_t *params) {
    const Configuration *configuration = kernel_configuration(kernel, params);
    return configuration ? &configuration->rules : kernel->rules;
}

static bool takes_arch(const Rules *rules, const Device *device) {
    int number = arch_number(device->arch);
    for (size_t i = 0; i < rules->archs.count; i++) {
        const Arch *arch = &rules->archs.items[i];
        if (arch->exact ? number == arch->number : number >= arch->number)
            return true;
    }
    return rules->archs.count == 0;
}

static void explain_arch(const Kernel *kernel, const Device *device, Error *why) {
    Arena arena = {0};
    Text list = {.arena = &arena};
    for (size_t i = 0; i < kernel->rules->archs.count; i++) {
        const Arch *arch = &kernel->rules->archs.items[i];
        text_separate(&list, ", ");
        text_printf(&list, "sm_%d%s", arch->number, arch->exact ? "a" : " or later");
    }
    error_set(why, STATUS_BAD_INPUT, "%s is for %s, not for %s", kernel->name, text_string(&list),
              device->arch);
    arena_free(&arena);
}

static void explain_form(const Kernel *kernel, const Shape *shape, size_t index, Error *why) {
    const Field *field = &kernel->op->fields[index];
    Arena arena = {0};
    Text list = {.arena = &arena};
    for (size_t i = 0; i < field->choice_count; i++) {
        if (kernel->rules->forms[index] >> i & 1) {
            text_separate(&list, " or ");
            text_printf(&list, "%s", field->choices[i].name);
        }
    }
    error_set(why, STATUS_BAD_INPUT, "%s takes %s %s, not %s", kernel->name, field->name,
              text_string(&list), field->choices[shape->field[index]].name);
    arena_free(&arena);
}

bool kernel_takes(const Kernel *kernel, const Device *device, const Shape *shape, Error *why) {
    if (!takes_arch(kernel->rules, device)) {
        if (why)
            explain_arch(kernel, device, why);
        return false;
    }
    // A form has no number.
    if (kernel->captured && shape->field[0] != 0 && shape->field[0] != kernel->captured->number) {
        if (why)
            error_set(why, STATUS_BAD_INPUT, "%s is another launch", kernel->name);
        return false;
    }
    for (size_t i = 0; i < kernel->op->field_count; i++) {
        if (kernel->op->fields[i].choices && !(kernel->rules->forms[i] >> shape->field[i] & 1)) {
            if (why)
                explain_form(kernel, shape, i, why);
            return false;
        }
    }
    return true;
}
