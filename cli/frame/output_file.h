// A file that an option names, for commands that may replace only what they wrote themselves.
#pragma once

#include "cli/frame/command.h"

#include <stdio.h>

#define FORCE_OPTION                                                                               \
    { "force", NULL, "Replace the output even if this command did not write it" }

typedef struct {
    const char *path;
    bool force;
    bool is_stdout;      // as /dev/stdout is
    const char *earlier; // the command's earlier output there, as decode_text gives it; or NULL
} OutputFile;

// What OutputFile has as `earlier`.
const char *output_file_earlier(Arena *arena, const char *path, bool (*is_own)(const char *text));

// Writes nothing. Without --force, a file that has content which `is_own` does not recognise is
// STATUS_BAD_INPUT, as is a place that cannot be written.
bool output_file_check(Arena *arena, const Args *args, const char *option,
                       bool (*is_own)(const char *text), OutputFile *file, Error *error);

bool output_file_write(const OutputFile *file, const char *text, Error *error);

// Where to say that it was written: stdout, unless that would add the words to the file.
FILE *output_file_messages(const OutputFile *file);
