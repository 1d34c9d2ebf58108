#include "cli/frame/output.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void output_error(const Error *error, bool json) {
    if (!error->message)
        return;
    fflush(stdout);
    fprintf(stderr, "tunectl: %s\n", error->message);
    if (json) {
        cJSON *result = cJSON_CreateObject();
        cJSON_AddStringToObject(result, "error", error->message);
        cJSON_AddNumberToObject(result, "exit_code", error->status);
        output_json(result);
    }
}

void output_warning(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("tunectl: warning: ", stderr);
    vfprintf(stderr, format, args);
    fputc('\n', stderr);
    va_end(args);
}

void output_json(cJSON *value) {
    char *text = cJSON_Print(value);
    if (!text)
        abort();
    puts(text);
    cJSON_free(text);
    cJSON_Delete(value);
}

void output_add_strings(cJSON *object, const char *key, const Strings *strings) {
    cJSON *list = cJSON_AddArrayToObject(object, key);
    for (size_t i = 0; i < strings->count; i++)
        cJSON_AddItemToArray(list, cJSON_CreateString(strings->items[i]));
}

void output_add_optional(cJSON *object, const char *key, const char *text) {
    cJSON_AddItemToObject(object, key, text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

Strings output_wrap(Arena *arena, const Strings *words, const char *gap, size_t width) {
    Strings lines = {0};
    Text line = {.arena = arena};
    for (size_t i = 0; i < words->count; i++) {
        text_separate(&line, gap);
        text_printf(&line, "%s", words->items[i]);
        if (i + 1 < words->count && line.size + strlen(gap) + strlen(words->items[i + 1]) <= width)
            continue;
        PUSH(arena, &lines, line.data);
        line = (Text){.arena = arena};
    }
    return lines;
}

void output_append_word(Text *command, const char *word) {
    bool plain = *word != '\0';
    for (const char *c = word; *c != '\0'; c++)
        plain = plain && (isalnum((unsigned char)*c) || strchr("_-+./=,", *c));
    text_printf(command, plain ? " " : " '");
    for (const char *c = word; *c != '\0'; c++)
        text_append(command, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    if (!plain)
        text_printf(command, "'");
}

const char *output_words(Arena *arena, const Strings *words) {
    Text text = {.arena = arena};
    for (size_t i = 0; i < words->count; i++)
        output_append_word(&text, words->items[i]);
    return text_string(&text);
}

const char *output_size(Arena *arena, int64_t bytes) {
    if (bytes < 1000000)
        return arena_printf(arena, "%.0f kB", (double)bytes / 1e3);
    if (bytes < 1000000000)
        return arena_printf(arena, "%.1f MB", (double)bytes / 1e6);
    return arena_printf(arena, "%.2f GB", (double)bytes / 1e9);
}

const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}
