#include "objectives/name.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define PREFIX "tuned_"

enum {
    MAX_LENGTH = 100
};

// NAME.h would be found before these once the generated folder is on the include path.
static const char *const HEADERS[] = {
    "alloca",    "assert",       "complex", "ctype",    "cublas", "cuda",     "cuda_bf16",
    "cuda_fp16", "cuda_runtime", "cudnn",   "dlfcn",    "endian", "errno",    "fcntl",
    "features",  "fenv",         "float",   "inttypes", "limits", "locale",   "math",
    "memory",    "pthread",      "sched",   "setjmp",   "signal", "stdalign", "stdarg",
    "stdatomic", "stdbool",      "stddef",  "stdint",   "stdio",  "stdlib",   "string",
    "strings",   "threads",      "time",    "unistd",   "wchar",
};

const char *name_problem(const char *name) {
    if (!isalpha((unsigned char)name[0]))
        return "must start with a letter";
    for (const char *c = name; *c != '\0'; c++) {
        if (!isalnum((unsigned char)*c) && *c != '_')
            return "may hold only ASCII letters, digits and underscores";
    }
    if (strlen(name) > MAX_LENGTH)
        return "is longer than 100 characters";
    for (size_t i = 0; i < COUNT_OF(HEADERS); i++) {
        if (strcmp(name, HEADERS[i]) == 0)
            return "would hide the system header of that name";
    }
    return NULL;
}

const char *name_from_text(Arena *arena, const char *text) {
    if (!name_problem(text))
        return arena_strdup(arena, text);
    Text name = {.arena = arena};
    bool gap = false;
    for (const char *c = text; *c != '\0' && name.size + 2 + strlen(PREFIX) <= MAX_LENGTH; c++) {
        bool kept = isalnum((unsigned char)*c);
        if (kept && gap)
            text_separate(&name, "_");
        if (kept)
            text_append(&name, c, 1);
        gap = !kept;
    }
    if (name.size == 0)
        return "tuned";
    return name_problem(name.data) ? arena_printf(arena, PREFIX "%s", name.data) : name.data;
}

const char *name_from_path(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *file = slash ? slash + 1 : path;
    const char *dot = strrchr(file, '.');
    size_t length = dot && dot != file ? (size_t)(dot - file) : strlen(file);
    return name_from_text(arena, arena_copy(arena, file, length));
}
