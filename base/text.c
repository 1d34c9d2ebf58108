#include "base/text.h"

#include "base/sort.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void text_append(Text *text, const void *data, size_t size) {
    if (!text->data || text->size + size >= text->capacity) {
        text->capacity = 2 * (text->size + size) + 64;
        char *larger = arena_alloc(text->arena, text->capacity, 1);
        if (text->data)
            memcpy(larger, text->data, text->size);
        text->data = larger;
    }
    if (size > 0)
        memcpy(text->data + text->size, data, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void text_printf(Text *text, const char *format, ...) {
    char *piece = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&piece, format, args);
    va_end(args);
    if (length < 0)
        abort();
    text_append(text, piece, (size_t)length);
    free(piece);
}

void text_separate(Text *text, const char *separator) {
    if (text->size > 0)
        text_append(text, separator, strlen(separator));
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

// Edit distance that ignores case and counts a swap of neighbours as one edit.
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strlen(a) + 1;
    size_t columns = strlen(b) + 1;
    Arena scratch = {0};
    size_t *cost = NEW_ARRAY(&scratch, size_t, rows * columns);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) {
            size_t at = i * columns + j;
            if (i == 0 || j == 0) {
                cost[at] = i + j;
                continue;
            }
            cost[at] = smaller(cost[at - 1], cost[at - columns]) + 1;
            cost[at] = smaller(cost[at], cost[at - columns - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                cost[at] = smaller(cost[at], cost[at - 2 * columns - 2] + 1);
        }
    }
    size_t distance = cost[rows * columns - 1];
    arena_free(&scratch);
    return distance;
}

const char *text_nearest(const char *word, const char *const *names, size_t count) {
    size_t length = strlen(word);
    size_t best = (length + 1) / 3 + 1; // one more than the edits that still look like a slip
    const char *nearest = NULL;
    for (size_t i = 0; i < count; i++) {
        if (length > strlen(names[i]) + best)
            continue;
        size_t distance = edit_distance(word, names[i]);
        if (distance < best) {
            best = distance;
            nearest = names[i];
        }
    }
    return nearest;
}

const char *text_suggest(Arena *arena, const char *word, const char *const *names, size_t count) {
    const char *nearest = text_nearest(word, names, count);
    if (nearest)
        return arena_printf(arena, "did you mean '%s'?", nearest);
    Text list = {.arena = arena};
    for (size_t i = 0; i < count; i++) {
        text_separate(&list, ", ");
        text_printf(&list, "%s", names[i]);
    }
    return arena_printf(arena, "expected one of: %s", text_string(&list));
}

bool text_same(const char *a, const char *b) {
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool is_among(const char *word, const char *words,
                     int (*compare)(const char *, const char *, size_t)) {
    size_t wanted = strlen(word);
    for (words += strspn(words, " "); *words != '\0'; words += strspn(words, " ")) {
        size_t length = strcspn(words, " ");
        if (length == wanted && compare(word, words, length) == 0)
            return true;
        words += length;
    }
    return false;
}

bool text_among(const char *word, const char *words) {
    return is_among(word, words, strncmp);
}

bool text_among_any_case(const char *word, const char *words) {
    return is_among(word, words, strncasecmp);
}

Strings text_split(Arena *arena, const char *text, char separator) {
    Strings parts = {0};
    for (char *rest = arena_strdup(arena, text); rest;)
        PUSH(arena, &parts, strsep(&rest, (char[]){separator, '\0'}));
    return parts;
}

bool strings_have(const Strings *strings, const char *text) {
    for (size_t i = 0; i < strings->count; i++) {
        if (strcmp(strings->items[i], text) == 0)
            return true;
    }
    return false;
}

bool text_starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

const char *text_sort_words(Arena *arena, const char *text) {
    Strings words = {0};
    char *rest = arena_strdup(arena, text);
    for (char *word = strsep(&rest, " "); word; word = strsep(&rest, " "))
        PUSH(arena, &words, word);
    sort_strings(&words);
    Text sorted = {.arena = arena};
    for (size_t i = 0; i < words.count; i++) {
        text_separate(&sorted, " ");
        text_printf(&sorted, "%s", words.items[i]);
    }
    return text_string(&sorted);
}
