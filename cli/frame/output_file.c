#include "cli/frame/output_file.h"

#include "base/file.h"
#include "base/formats/decode.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_EARLIER_BYTES = 64 << 20
};

static bool is_stdout(const char *path) {
    struct stat named;
    struct stat actual;
    return stat(path, &named) == 0 && fstat(STDOUT_FILENO, &actual) == 0 &&
           named.st_dev == actual.st_dev && named.st_ino == actual.st_ino;
}

const char *output_file_earlier(Arena *arena, const char *path, bool (*is_own)(const char *text)) {
    Bytes raw;
    Bytes text;
    Error unread = {0};
    bool own = file_has_content(path) && file_read(arena, path, MAX_EARLIER_BYTES, &raw, &unread) &&
               decode_text(arena, path, raw, &text, &unread) && is_own(text.data);
    error_clear(&unread);
    return own ? text.data : NULL;
}

bool output_file_check(Arena *arena, const Args *args, const char *option,
                       bool (*is_own)(const char *text), OutputFile *file, Error *error) {
    const char *path = args_string(args, option);
    *file = (OutputFile){path, args_given(args, "force"), is_stdout(path)};
    if (file->is_stdout)
        return true;
    if (!file_check_writable(path, error))
        return false;
    if (!file_has_content(path))
        return true;
    file->earlier = output_file_earlier(arena, path, is_own);
    return file->earlier || file->force ||
           FAIL(error, STATUS_BAD_INPUT,
                "%s: exists, and `tunectl %s` did not write it; name another file, or replace it "
                "with --force",
                path, args->command->name);
}

// Where stdout is a file that the shell appends to, replacing it would lose what it holds.
bool output_file_write(const OutputFile *file, const char *text, Error *error) {
    if (!file->is_stdout)
        return file_write(file->path, (Bytes){text, strlen(text)}, error);
    return (fputs(text, stdout) >= 0 && fflush(stdout) == 0) ||
           FAIL(error, STATUS_FAILED, "%s: cannot write: %s", file->path, strerror(errno));
}

FILE *output_file_messages(const OutputFile *file) {
    return file->is_stdout ? stderr : stdout;
}
