#include "kernels/candidate/source_flags.h"

#include "kernels/candidate/fixed_sizes.h"

#include <ctype.h>
#include <string.h>

// NULL if the flag is no switch.
static const char *switch_name(const char *flag) {
    return text_starts_with(flag, SWITCH_PREFIX) ? flag + strlen(SWITCH_PREFIX) : NULL;
}

static bool has_dependent_launch(const Device *device) {
    return arch_number(device->arch) >= DEPENDENT_LAUNCH_ARCH;
}

bool source_flag_check(const Kernel *kernel, const Setting *flag, Error *error) {
    const char *name = switch_name(flag->name);
    if (strcmp(flag->name, CONSTANTS_FLAG) == 0)
        return fixed_sizes_parse(kernel->op, flag->value, &(Shape){0}, error);
    if (strcmp(flag->name, DEPENDENT_FLAG) == 0 && !strings_have(&kernel->triggers, flag->value))
        return FAIL(error, STATUS_BAD_INPUT, "%s does not list '%s' under `" DEPENDENT_FLAG "`",
                    kernel->name, flag->value);
    if (name && !strings_have(&kernel->switches, name))
        return FAIL(error, STATUS_BAD_INPUT, "%s does not list '%s' under `switches`", kernel->name,
                    name);
    return !name || strcmp(flag->value, SWITCH_VALUE) == 0 ||
           FAIL(error, STATUS_BAD_INPUT, "%s can only be '" SWITCH_VALUE "', not '%s'", flag->name,
                flag->value);
}

static void define(Arena *arena, Strings *defines, const char *prefix, const char *name) {
    char *macro = arena_printf(arena, "TUNECTL_%s%s=1", prefix, name);
    for (char *at = macro; *at != '\0'; at++)
        *at = (char)toupper((unsigned char)*at);
    PUSH(arena, defines, macro);
}

bool source_flags_define(Arena *arena, const Candidate *candidate, const Device *device,
                         Strings *defines, Error *error) {
    for (size_t i = 0; i < candidate->flags.count; i++) {
        const char *name = switch_name(candidate->flags.items[i].name);
        if (name)
            define(arena, defines, "SWITCH_", name);
    }
    const char *trigger = candidate_flag(candidate, DEPENDENT_FLAG);
    if (!trigger)
        return true;
    define(arena, defines, DEPENDENT_FLAG, "");
    define(arena, defines, DEPENDENT_FLAG "_", trigger);
    return has_dependent_launch(device) ||
           FAIL(error, STATUS_BAD_INPUT, DEPENDENT_FLAG " needs sm_%d or later, not %s",
                DEPENDENT_LAUNCH_ARCH, device->arch);
}

size_t kernel_trigger_count(const Kernel *kernel, const Device *device) {
    return has_dependent_launch(device) ? kernel->triggers.count : 0;
}

bool candidate_is_dependent(const Candidate *candidate) {
    return candidate_flag(candidate, DEPENDENT_FLAG) != NULL;
}

Candidate candidate_base(Arena *arena, const Candidate *candidate) {
    return candidate_with_flag(arena, candidate, DEPENDENT_FLAG, "default");
}

Candidates candidate_dependent_forms(Arena *arena, const Candidate *candidate,
                                     const Device *device) {
    const Strings *triggers = &candidate->kernel->triggers;
    Candidates forms = {0};
    for (size_t i = 0; i < kernel_trigger_count(candidate->kernel, device); i++)
        PUSH(arena, &forms,
             candidate_with_flag(arena, candidate, DEPENDENT_FLAG, triggers->items[i]));
    return forms;
}
