#include "compile/toolchain/search_paths.h"

#include "base/file.h"
#include "base/process/library.h"

#include <stdlib.h>
#include <string.h>

// Within a toolkit or a conda environment, pip's --target, and a Python environment.
#define LAYOUTS "{.,nvidia/*,lib/python3*/*-packages/nvidia/*}"

static const struct {
    const char *file;
    const char *wheels[6]; // the others are to be of the first one's release; NULL ends them
} TOOLS[TOOL_COUNT] = {
    [TOOL_NVRTC] = {"{lib64,lib}/libnvrtc.so.1[2-9]", {"nvidia-cuda-nvrtc"}},
    [TOOL_PTXAS] = {"bin/ptxas", {"nvidia-cuda-nvcc"}},
    [TOOL_TILEIRAS] = {"bin/tileiras",
                       {"nvidia-cuda-tileiras", "nvidia-cuda-nvrtc", "nvidia-cuda-nvcc",
                        "nvidia-nvvm", "nvidia-nvjitlink"}},
};

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value != '\0' ? value : NULL;
}

static Strings absolute_folders(Arena *arena, const char *list, bool take_relative) {
    Strings folders = {0};
    char *rest = list ? arena_strdup(arena, list) : NULL;
    for (char *folder = strsep(&rest, ":"); folder; folder = strsep(&rest, ":")) {
        if (*folder == '/' || (*folder != '\0' && take_relative))
            PUSH(arena, &folders, path_absolute(arena, folder));
    }
    return folders;
}

// Folders that hold an installation, or one in each of their subfolders. Never empty.
static Strings shelves(Arena *arena) {
    Strings folders = absolute_folders(arena, variable("TUNECTL_COMPILERS"), true);
    const char *home = variable("HOME") ? variable("HOME") : "/root";
    if (folders.count == 0)
        PUSH(arena, &folders, path_join(arena, home, ".local/share/tunectl/compilers"));
    return folders;
}

static void add_matches(Arena *arena, Tool tool, const char *folder, const char *below,
                        Strings *files) {
    Strings matches =
        path_glob(arena, folder, arena_printf(arena, "%s/" LAYOUTS "/%s", below, TOOLS[tool].file));
    for (size_t i = 0; i < matches.count; i++) {
        bool known = !file_exists(matches.items[i]);
        for (size_t j = 0; j < files->count; j++)
            known |= file_same(files->items[j], matches.items[i]);
        if (!known)
            PUSH(arena, files, path_absolute(arena, matches.items[i]));
    }
}

// What the user has installed without a thought of tunectl.
static void add_ambient(Arena *arena, Tool tool, Strings *files) {
    static const char *const ENVIRONMENTS[] = {"VIRTUAL_ENV", "CONDA_PREFIX"};
    for (size_t i = 0; i < COUNT_OF(ENVIRONMENTS); i++) {
        if (variable(ENVIRONMENTS[i]))
            add_matches(arena, tool, variable(ENVIRONMENTS[i]), "", files);
    }
    Strings programs = absolute_folders(arena, variable("PATH"), false);
    for (size_t i = 0; i < programs.count; i++)
        add_matches(arena, tool, programs.items[i], "/..", files);
    add_matches(arena, tool, "/usr/local", "/cuda-*", files);
}

Strings search_paths_files(Arena *arena, Tool tool) {
    Strings files = {0};
    Strings roots = library_roots(arena);
    for (size_t i = 0; i < roots.count; i++)
        add_matches(arena, tool, roots.items[i], "", &files);
    Strings folders = shelves(arena);
    for (size_t i = 0; i < folders.count; i++)
        add_matches(arena, tool, folders.items[i], "/{.,*}", &files);
    if (!variable("TUNECTL_COMPILERS") && !variable("TUNECTL_CUDA"))
        add_ambient(arena, tool, &files);
    return files;
}

const char *search_paths_under(Arena *arena, Tool tool, const char *folder) {
    Strings files = {0};
    add_matches(arena, tool, folder, "", &files);
    return files.count > 0 ? files.items[0] : NULL;
}

const char *search_paths_install_command(Arena *arena, Tool tool, const char *version) {
    const char *shelf = shelves(arena).items[0];
    const char *suffix = strtol(version, NULL, 10) == 12 ? "-cu12" : "";
    bool whole = strchr(version, '.') != strrchr(version, '.');
    Text command = {.arena = arena};
    text_printf(&command, "pip install --target '%s/%s-%s' '%s%s==%s%s'", shelf, TOOL_NAMES[tool],
                version, TOOLS[tool].wheels[0], suffix, version, whole ? "" : ".*");
    int release = (int)(whole ? (size_t)(strrchr(version, '.') - version) : strlen(version));
    for (const char *const *wheel = TOOLS[tool].wheels + 1; *wheel; wheel++)
        text_printf(&command, " '%s==%.*s.*'", *wheel, release, version);
    return command.data;
}
