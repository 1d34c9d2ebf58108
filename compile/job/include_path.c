#include "compile/job/include_path.h"

#include "base/file.h"
#include "compile/toolchain/toolkit.h"

#include <string.h>

Strings include_path(Arena *arena, const CompileJob *job) {
    Strings folders = {0};
    PUSH(arena, &folders, path_folder(arena, job->source));
    for (size_t i = 0; i < job->includes.count; i++)
        PUSH(arena, &folders, job->includes.items[i]);
    PUSH(arena, &folders, TOOLKIT_MARK);
    PUSH(arena, &folders, TOOLKIT_MARK "/cccl");
    return folders;
}

const char *option_value(const char *option, const char *brief, const char *full) {
    const char *name = text_starts_with(option, full) ? full : brief;
    size_t length = strlen(name);
    return text_starts_with(option, name) ? option + length + strspn(option + length, " =") : NULL;
}

Strings include_path_with_options(Arena *arena, const CompileJob *job) {
    Strings folders = include_path(arena, job);
    const Strings *options = &job->options;
    for (size_t i = 0; i < options->count; i++) {
        const char *folder = option_value(options->items[i], "-I", "--include-path");
        if (folder && *folder == '\0' && i + 1 < options->count) // NVRTC takes it as two words too
            folder = options->items[++i];
        if (folder && *folder != '\0')
            PUSH(arena, &folders, folder);
    }
    return folders;
}

const char *include_name(const char *folder, const char *path) {
    if (strcmp(folder, ".") == 0)
        return path[0] == '/' || strstr(path, TOOLKIT_MARK) == path ? NULL : path;
    size_t length = strlen(folder);
    while (length > 0 && folder[length - 1] == '/')
        length--;
    if (strncmp(path, folder, length) != 0 || (path[length] != '/' && path[length] != '\0'))
        return NULL;
    return path + length + strspn(path + length, "/");
}

const char *include_unmark(Arena *arena, const char *path) {
    const char *name = include_name(TOOLKIT_MARK, path);
    if (!name)
        return path;
    return toolkit_headers() ? path_join(arena, toolkit_headers(), name) : NULL;
}
