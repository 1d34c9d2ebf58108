// Results go to stdout; errors, warnings and progress to stderr.
#pragma once

#include "base/text.h"

#include <cjson/cJSON.h>
#include <stdint.h>
#include <stdio.h>

// Prints the message, if there is one; with `json`, also {"error", "exit_code"} on stdout.
void output_error(const Error *error, bool json);

void output_warning(const char *format, ...) PRINTF_LIKE(1);

// Prints the value and frees it.
void output_json(cJSON *value);

void output_add_strings(cJSON *object, const char *key, const Strings *strings);
void output_add_optional(cJSON *object, const char *key, const char *text); // NULL is null

// Appends a space and the word, in quotes if a shell needs them.
void output_append_word(Text *command, const char *word);

// The same for each word; "" if there are none.
const char *output_words(Arena *arena, const Strings *words);

// Lines of at most `width` characters, unless a word is longer, with `gap` between words.
Strings output_wrap(Arena *arena, const Strings *words, const char *gap, size_t width);

// "64 kB", "12.5 MB" or "1.25 GB".
const char *output_size(Arena *arena, int64_t bytes);

// "" for one, "s" for any other count.
const char *plural(size_t count);
