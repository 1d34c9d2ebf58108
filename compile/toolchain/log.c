#include "compile/toolchain/log.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NO_HOST_COMPILER "Failed to preprocess host compiler properties"

enum {
    MOST_SIGNS = 8
};

// Without the lines that quote source code, which are indented.
static Strings message_lines(Arena *arena, const char *log) {
    Strings lines = {0};
    char *rest = arena_strdup(arena, log);
    for (char *line = strsep(&rest, "\n"); line; line = strsep(&rest, "\n")) {
        if (*line != '\0' && *line != ' ')
            PUSH(arena, &lines, line);
    }
    return lines;
}

static bool is_error(const char *line) {
    static const char *const MARKS[] = {
        ": error", ": catastrophic error", "; error",    "; fatal",   "ptxas error", "ptxas fatal",
        "Error: ", ": fatal error",        "nvcc fatal", "nvcc error"};
    const char *warning = strstr(line, ": warning");
    for (size_t i = 0; i < COUNT_OF(MARKS); i++) {
        const char *mark = strstr(line, MARKS[i]);
        if (mark && (!warning || mark < warning))
            return true;
    }
    return false;
}

// Turns "FILE(LINE): ..." into "FILE:LINE: ...". NVRTC puts entries in a file of its own.
static const char *with_usual_place(Arena *arena, const char *line) {
    const char *close = strstr(line, "): ");
    const char *number = close;
    while (number && number > line && isdigit((unsigned char)number[-1]))
        number--;
    if (number == close || number == line || number[-1] != '(')
        return line;
    const char *file = arena_copy(arena, line, (size_t)(number - 1 - line));
    if (strcmp(file, LOG_ENTRY_FILE) == 0)
        return arena_printf(arena, LOG_IN_ENTRY "%s", close + 1);
    return arena_printf(arena, "%s:%.*s%s", file, (int)(close - number), number, close + 1);
}

const char *log_summary(Arena *arena, const char *log) {
    Strings lines = message_lines(arena, log);
    for (size_t i = 0; i < lines.count; i++) {
        if (is_error(lines.items[i]))
            return with_usual_place(arena, lines.items[i]);
    }
    if (strstr(log, "ptxas info"))
        return "ptxas failed, and NVRTC passed on its notes in place of the error";
    return lines.count > 0 ? lines.items[0] : "the compiler failed without a message";
}

bool log_lacks_header(const char *log) {
    return strcasestr(log, "open source file") != NULL;
}

// The first of these that a log shows is taken for the cause of the others.
static const struct {
    Outcome outcome;
    const char *cause;
    const char *signs[MOST_SIGNS];
} MACHINE_FAULTS[] = {
    {OUTCOME_COMPILER_CRASH,
     "there is no room for the compiler's files; free some, or set TMPDIR to another folder",
     {"No space left on device", "Disk quota exceeded", "File too large", "File size limit",
      "Could not open output file"}},
    {OUTCOME_OUT_OF_MEMORY,
     "the compiler ran out of memory",
     {"out of memory", "ERROR_OUT_OF_MEMORY", "allocation fail", "Cannot allocate memory",
      "memory exhausted", "instance of 'std::bad_alloc'", "failed to map segment"}},
    {OUTCOME_COMPILER_CRASH,
     "the system refused the compiler a process or a file",
     {"Resource temporarily unavailable", "Cannot fork", "Too many open files",
      "Input/output error"}},
    {OUTCOME_COMPILER_CRASH,
     "the compiler crashed or was killed",
     {"died due to signal", "signal terminated program", "terminated with signal",
      "internal compiler error", "output is not a cubin"}},
    {OUTCOME_COMPILER_CRASH,
     "g++ is missing from the PATH, or does not work",
     {NO_HOST_COMPILER, "error: cannot execute '"}},
};

static bool has_any(const char *line, const char *const *parts, size_t count) {
    for (size_t i = 0; i < count && parts[i]; i++) {
        if (strcasestr(line, parts[i]))
            return true;
    }
    return false;
}

bool log_machine_fault(Arena *arena, const char *log, MachineFault *fault) {
    static const char *const QUOTING[] = {"#error",   "static assertion", ": warning",
                                          ": remark", ": note",           "#pragma message"};
    Strings lines = message_lines(arena, log);
    for (size_t i = 0; i < COUNT_OF(MACHINE_FAULTS); i++) {
        for (size_t j = 0; j < lines.count; j++) {
            const char *line = lines.items[j];
            if (!has_any(line, MACHINE_FAULTS[i].signs, MOST_SIGNS) ||
                has_any(line, QUOTING, COUNT_OF(QUOTING)) ||
                strcasestr(line, "register allocation"))
                continue;
            *fault = (MachineFault){MACHINE_FAULTS[i].outcome, MACHINE_FAULTS[i].cause, line};
            return true;
        }
    }
    return false;
}

bool log_lacks_host_compiler(const char *log) {
    return strstr(log, NO_HOST_COMPILER) || strstr(log, "cannot execute 'cc1plus'");
}

const char *log_version(Arena *arena, const char *text) {
    const char *line = strstr(text, "Cuda compilation tools");
    const char *mark = line ? strstr(line, ", V") : NULL;
    size_t length = mark ? strspn(mark + 3, "0123456789.") : 0;
    return length > 0 ? arena_copy(arena, mark + 3, length) : NULL;
}

int64_t log_spill_bytes(Arena *arena, const char *log, const char *symbol) {
    const char *lead = arena_printf(arena, "spilled to local memory in function '%s', ", symbol);
    const char *warning = strstr(log, lead);
    return warning ? strtol(warning + strlen(lead), NULL, 10) : 0;
}

Strings log_notes(Arena *arena, const char *log) {
    Strings lines = message_lines(arena, log);
    Strings notes = {0};
    for (size_t i = 0; i < lines.count; i++) {
        const char *note = strstr(lines.items[i], "Potential Performance Loss");
        for (size_t j = 0; note && j < notes.count; j++) {
            if (strcmp(notes.items[j], note) == 0)
                note = NULL;
        }
        if (note)
            PUSH(arena, &notes, note);
    }
    return notes;
}
