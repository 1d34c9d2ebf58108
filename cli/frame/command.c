#include "cli/frame/command.h"

#include "base/formats/number.h"
#include "base/text.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const Option COMMON[] = {
    {"json", .help = "Print the result as JSON"},
    {"help", .help = "Show this help", .letter = 'h'},
};

size_t option_count(const Command *command) {
    return command->option_count + COUNT_OF(COMMON);
}

const Option *option_at(const Command *command, size_t index) {
    return index < command->option_count ? &command->options[index]
                                         : &COMMON[index - command->option_count];
}

// Finds the option that `word` names, and the value attached to it as in --seed=1 or -oFILE.
static bool find_option(Arena *arena, const Command *command, const char *word, size_t *index,
                        const char **attached, Error *error) {
    bool is_long = word[1] == '-';
    size_t length = is_long ? strcspn(word, "=") : 2;
    const char *name = arena_copy(arena, word, length);
    *attached = word[length] == '\0' ? NULL : word + length + is_long;
    const char **names = NEW_ARRAY(arena, const char *, option_count(command));
    for (*index = 0; *index < option_count(command); ++*index) {
        const Option *option = option_at(command, *index);
        names[*index] = arena_printf(arena, "--%s", option->name);
        if (is_long ? strcmp(name, names[*index]) == 0 : option->letter == word[1])
            return true;
    }
    const char *typed = is_long ? name : word;
    return FAIL(error, STATUS_BAD_INPUT, "unknown option '%s'; %s", typed,
                text_suggest(arena, typed, names, option_count(command)));
}

// Takes the option at words[*at], and its value if that is the next word.
static bool take_option(Arena *arena, Args *args, char *const *words, size_t count, size_t *at,
                        Error *error) {
    size_t index = 0;
    const char *value = NULL;
    if (!find_option(arena, args->command, words[*at], &index, &value, error))
        return false;
    const Option *option = option_at(args->command, index);
    if (!option->value && value)
        return FAIL(error, STATUS_BAD_INPUT, "--%s takes no value", option->name);
    if (option->value && !value && *at + 1 < count && strncmp(words[*at + 1], "--", 2) != 0)
        value = words[++*at];
    if (option->value && (!value || *value == '\0'))
        return FAIL(error, STATUS_BAD_INPUT, "--%s needs a value: --%s %s", option->name,
                    option->name, option->value);
    if (option->value && !option->repeats && args->values[index].count > 0)
        return FAIL(error, STATUS_BAD_INPUT, "--%s is given twice", option->name);
    PUSH(arena, &args->values[index], value ? value : "");
    return true;
}

// "-o CONTROLS", or "--op OP" if there is no short form.
static const char *option_usage(Arena *arena, const Option *option) {
    return option->letter ? arena_printf(arena, "-%c %s", option->letter, option->value)
                          : arena_printf(arena, "--%s %s", option->name, option->value);
}

static bool check_complete(Arena *arena, const Args *args, Error *error) {
    const Command *command = args->command;
    if (args->operands.count < command->least_operands)
        return FAIL(error, STATUS_BAD_INPUT, "%s is missing", command->operands);
    if (args->operands.count > command->most_operands)
        return FAIL(error, STATUS_BAD_INPUT, "unexpected '%s'",
                    args->operands.items[command->most_operands]);
    for (size_t i = 0; i < command->option_count; i++) {
        const Option *option = &command->options[i];
        if (option->required && args->values[i].count == 0)
            return FAIL(error, STATUS_BAD_INPUT, "%s is missing", option_usage(arena, option));
    }
    return true;
}

bool args_parse(Arena *arena, const Command *command, char *const *words, size_t count, Args *args,
                Error *error) {
    *args = (Args){command, .values = NEW_ARRAY(arena, Strings, option_count(command))};
    bool ok = true;
    bool options_ended = false;
    for (size_t i = 0; ok && i < count; i++) {
        if (options_ended || words[i][0] != '-' || words[i][1] == '\0')
            PUSH(arena, &args->operands, words[i]);
        else if (strcmp(words[i], "--") == 0)
            options_ended = true;
        else
            ok = take_option(arena, args, words, count, &i, error);
        options_ended |=
            command->program_operand > 0 && args->operands.count == command->program_operand;
    }
    args->json = args_given(args, "json");
    args->help = args_given(args, "help");
    if (ok && (args->help || check_complete(arena, args, error)))
        return true;
    error_set(error, STATUS_BAD_INPUT, "%s\nSee 'tunectl %s --help'.", error->message,
              command->name);
    return false;
}

bool args_parse_words(Arena *arena, const Command *command, const Strings *words, Args *args,
                      Error *error) {
    return args_parse(arena, command, (char *const *)words->items, words->count, args, error);
}

void args_forward(Arena *arena, const Args *args, const char *names, Strings *words) {
    for (size_t i = 0; i < option_count(args->command); i++) {
        const Option *option = option_at(args->command, i);
        for (size_t j = 0; text_among(option->name, names) && j < args->values[i].count; j++)
            PUSH(arena, words,
                 arena_printf(arena, "--%s%s%s", option->name, option->value ? "=" : "",
                              args->values[i].items[j]));
    }
}

const Strings *args_all(const Args *args, const char *name) {
    for (size_t i = 0; i < option_count(args->command); i++) {
        if (strcmp(option_at(args->command, i)->name, name) == 0)
            return &args->values[i];
    }
    abort();
}

const char *args_string(const Args *args, const char *name) {
    const Strings *values = args_all(args, name);
    return values->count > 0 ? values->items[0] : NULL;
}

bool args_given(const Args *args, const char *name) {
    return args_all(args, name)->count > 0;
}

bool args_integer(const Args *args, const char *name, int64_t least, int64_t most, int64_t *value,
                  Error *error) {
    const char *text = args_string(args, name);
    if (!text)
        return true;
    if (number_integer(text, value, error)) {
        if (*value >= least && *value <= most)
            return true;
        error_set(error, STATUS_BAD_INPUT, "must be at %s %" PRId64 ", not %s",
                  *value < least ? "least" : "most", *value < least ? least : most, text);
    }
    error_prefix(error, "--%s: ", name);
    return false;
}

bool args_duration(const Args *args, const char *name, double *seconds, Error *error) {
    const char *text = args_string(args, name);
    if (!text || number_duration(text, seconds, error))
        return true;
    error_prefix(error, "--%s: ", name);
    return false;
}

const char *command_usage(Arena *arena, const Command *command) {
    Text usage = {.arena = arena};
    text_printf(&usage, "tunectl %s", command->name);
    // Nothing after "--" is an option.
    const char *program = command->operands ? strstr(command->operands, "-- ") : NULL;
    if (command->operands && command->operands != program)
        text_printf(&usage, " %.*s", program ? (int)(program - command->operands) - 1 : INT_MAX,
                    command->operands);
    for (size_t i = 0; i < command->option_count; i++) {
        if (command->options[i].required)
            text_printf(&usage, " %s", option_usage(arena, &command->options[i]));
    }
    text_printf(&usage, " [OPTIONS]");
    if (program)
        text_printf(&usage, " %s", program);
    return text_string(&usage);
}

void command_print_help(const Command *command) {
    Arena scratch = {0};
    printf("%s.\n\nUsage: %s\n\nOptions:\n", command->summary, command_usage(&scratch, command));
    arena_free(&scratch);
    for (size_t i = 0; i < option_count(command); i++) {
        const Option *option = option_at(command, i);
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", width < 26 ? 26 - width : 1, "", option->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}
