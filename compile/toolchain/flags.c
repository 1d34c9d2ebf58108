#include "compile/toolchain/flags.h"

#include "base/formats/number.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define DEFAULT "default"
#define SWITCH_ON "on" // the value of a flag outside the table that is passed without one
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

// Options that carry other options past these checks, name files, or change the target.
static const char *const REFUSED[] = {
    "ptxas-options",
    "options-file",
    "output-file",
    "input-as-string",
    "apply-controls",
    "time",
    "pch",
    "create-pch",
    "use-pch",
    "pch-dir",
    "pre-include",
    "include-path",
    "gpu-name",
    "fdevice-time-trace",
    "gpu-architecture",
};

static bool has_prefix(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

// The name without "ptxas." or "nvrtc.".
static const char *option_of(const char *name) {
    return has_prefix(name, "ptxas.") || has_prefix(name, "nvrtc.") ? strchr(name, '.') + 1 : name;
}

static bool is_plain(const char *word, const char *characters) {
    return *word != '\0' && word[strspn(word, characters)] == '\0';
}

static bool contains(const char *const *words, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(words[i], word) == 0)
            return true;
    }
    return false;
}

const Flag *flag_find(const char *name) {
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (strcmp(FLAGS[i].name, name) == 0)
            return &FLAGS[i];
    }
    return NULL;
}

// The known flag that `name` misspells, or names under another tool; NULL if there is none.
static const Flag *nearest_flag(Arena *arena, const char *name) {
    const char **options = NEW_ARRAY(arena, const char *, FLAG_COUNT);
    for (size_t i = 0; i < FLAG_COUNT; i++)
        options[i] = option_of(FLAGS[i].name);
    const char *option = strchr(name, '.') ? strchr(name, '.') + 1 : name;
    const char *nearest = text_nearest(option + strspn(option, "-"), options, FLAG_COUNT);
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (options[i] == nearest)
            return &FLAGS[i];
    }
    return NULL;
}

// Checks the name of a flag that is not in the table.
static bool check_other_name(Arena *arena, const char *name, Error *error) {
    const char *option = option_of(name);
    const Flag *nearest = nearest_flag(arena, name);
    if (nearest)
        return FAIL(error, STATUS_BAD_INPUT, "unknown flag '%s'; did you mean '%s'?", name,
                    nearest->name);
    if (option == name || !is_plain(option, PLAIN_CHARACTERS) || *option == '-')
        return FAIL(error, STATUS_BAD_INPUT,
                    "unknown flag '%s'; write a compiler's option --NAME as nvrtc.NAME or "
                    "ptxas.NAME",
                    name);
    if (*option == 'X' || contains(REFUSED, COUNT_OF(REFUSED), option))
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%s' cannot be searched, since it names files, the target or other options; "
                    "remove it",
                    name);
    return true;
}

// NULL if the text is neither.
static const char *read_truth(const char *text) {
    static const char *const WORDS[] = {"false", "true", "off", "on", "no", "yes", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(WORDS); i++) {
        if (strcasecmp(text, WORDS[i]) == 0)
            return WORDS[i % 2];
    }
    return NULL;
}

static bool read_number(Arena *arena, const Flag *flag, const char **value, Error *error) {
    int64_t number = 0;
    if (!number_integer(*value, &number, error) || number < flag->least || number > flag->most)
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%s' is not a value of %s; expected default, or a number from %d to %d",
                    *value, flag->name, flag->least, flag->most);
    *value = arena_printf(arena, "%" PRId64, number);
    return true;
}

static bool read_word(Arena *arena, const Flag *flag, const char **value, Error *error) {
    Strings words = text_split(arena, flag->words, ' ');
    for (size_t i = 0; i < words.count; i++) {
        if (strcasecmp(words.items[i], *value) == 0) {
            *value = words.items[i];
            return true;
        }
    }
    return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a value of %s; expected one of: default %s",
                *value, flag->name, flag->words);
}

// Checks a value, and replaces it with its canonical spelling.
static bool read_value(Arena *arena, const char *name, const char **value, Error *error) {
    const Flag *flag = flag_find(name);
    if (strcasecmp(*value, DEFAULT) == 0 || (!flag && strcmp(*value, "off") == 0)) {
        *value = DEFAULT;
        return true;
    }
    if (!flag)
        return is_plain(*value, PLAIN_CHARACTERS ".+") ||
               FAIL(error, STATUS_BAD_INPUT,
                    "'%s' is not a value of %s; use only letters, digits and _-.+, or '" SWITCH_ON
                    "' for an option that takes no value",
                    *value, name);
    if (flag->kind == FLAG_NUMBER)
        return read_number(arena, flag, value, error);
    if (flag->kind == FLAG_WORD)
        return read_word(arena, flag, value, error);
    const char *truth = read_truth(*value);
    if (!truth)
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%s' is not a value of %s; expected default, true or false", *value, name);
    *value = flag->kind == FLAG_SWITCH && strcmp(truth, "false") == 0 ? DEFAULT : truth;
    return true;
}

bool flag_spell(Arena *arena, const char *name, const char *value, Strings *options, Error *error) {
    const Flag *flag = flag_find(name);
    if ((!flag && !check_other_name(arena, name, error)) || !read_value(arena, name, &value, error))
        return false;
    if (strcmp(value, DEFAULT) == 0)
        return true;
    Text option = {.arena = arena};
    text_printf(&option, "%s--%s", has_prefix(name, "ptxas.") ? PTXAS_OPTIONS : "",
                option_of(name));
    if (flag ? flag->kind != FLAG_SWITCH : strcmp(value, SWITCH_ON) != 0)
        text_printf(&option, "=%s", value);
    PUSH(arena, options, option.data);
    return true;
}

static bool read_row(Arena *arena, const FlagRow *row, FlagAxis *axis, Error *error) {
    if (!flag_find(row->name) && !check_other_name(arena, row->name, error))
        return false;
    *axis = (FlagAxis){.name = row->name};
    for (size_t i = 0; i < row->values.count; i++) {
        const char *value = row->values.items[i];
        if (!read_value(arena, row->name, &value, error))
            return false;
        if (strcmp(value, DEFAULT) != 0 && !strings_have(&axis->values, value))
            PUSH(arena, &axis->values, value);
    }
    return true;
}

static bool may_search(const Flag *flag, const Compiler *compiler, bool relaxed) {
    return !flag || ((relaxed || !flag->rounds) && flag->since <= compiler_release(compiler));
}

static bool suits_language(const char *name, Language language) {
    if (language != LANGUAGE_PTX)
        return language == LANGUAGE_CUDA;
    return has_prefix(name, "ptxas.") || strcmp(name, "maxrregcount") == 0 ||
           strcmp(name, "fmad") == 0;
}

bool flags_for_kernel(Arena *arena, const Kernel *kernel, const Compiler *compiler, bool relaxed,
                      FlagAxes *axes, Error *error) {
    *axes = (FlagAxes){0};
    for (size_t i = 0; !kernel->has_flags && i < FLAG_COUNT; i++) {
        if (FLAGS[i].searched && suits_language(FLAGS[i].name, kernel->language) &&
            may_search(&FLAGS[i], compiler, relaxed))
            PUSH(arena, axes, (FlagAxis){FLAGS[i].name, text_split(arena, FLAGS[i].searched, ' ')});
    }
    for (size_t i = 0; i < kernel->flags.count; i++) {
        const FlagRow *row = &kernel->flags.items[i];
        FlagAxis axis;
        if (!read_row(arena, row, &axis, error))
            return NODE_FAIL(error, row->node, "%s", error->message);
        if (!suits_language(row->name, kernel->language))
            return NODE_FAIL(error, row->node, "%s; remove it",
                             kernel->language == LANGUAGE_PTX
                                 ? "PTX takes only maxrregcount, fmad and ptxas.NAME"
                                 : "Tile C++ takes no flags, since its hints are in the source");
        if (axis.values.count > 0 && may_search(flag_find(row->name), compiler, relaxed))
            PUSH(arena, axes, axis);
    }
    return true;
}
