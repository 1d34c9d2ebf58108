// Growing text, and help with names that users mistype.
#pragma once

#include "base/arena.h"

typedef struct {
    const void *data;
    size_t size;
} Bytes;

// Starts as {.arena = arena}. `data` is NULL while empty, and zero-terminated afterwards.
typedef struct {
    Arena *arena;
    char *data;
    size_t size;
    size_t capacity;
} Text;

void text_append(Text *text, const void *data, size_t size);
void text_printf(Text *text, const char *format, ...) PRINTF_LIKE(2);

// Appends `separator` unless the text is empty.
void text_separate(Text *text, const char *separator);

// The text so far; "" while empty.
const char *text_string(const Text *text);

// The name that `word` is most likely a misspelling of, or NULL if none is close.
const char *text_nearest(const char *word, const char *const *names, size_t count);

// For the end of a message: "did you mean 'x'?" if a name is close, else "expected one of: ...".
const char *text_suggest(Arena *arena, const char *word, const char *const *names, size_t count);

// Whether two strings are equal, or both NULL.
bool text_same(const char *a, const char *b);

// Whether `word` is one of `words`, which are separated by spaces. The empty word is in no list.
bool text_among(const char *word, const char *words);
bool text_among_any_case(const char *word, const char *words);

// The parts between the separators, including empty ones.
Strings text_split(Arena *arena, const char *text, char separator);

// Whether one of the strings equals `text`.
bool strings_have(const Strings *strings, const char *text);

bool text_starts_with(const char *text, const char *start);

// The words of a text, which spaces separate, in the order of strcmp.
const char *text_sort_words(Arena *arena, const char *text);
