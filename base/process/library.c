#include "base/process/library.h"

#include "base/file.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value != '\0' ? value : NULL;
}

// pip puts the program in an environment's bin/, and NVIDIA's wheels under its lib/.
static void add_installed_wheels(Arena *arena, const char *programs, Strings *roots) {
    Strings found =
        path_glob(arena, path_folder(arena, programs), "/lib/python3*/*-packages/nvidia/cu13");
    for (size_t i = 0; i < found.count; i++)
        PUSH(arena, roots, found.items[i]);
}

Strings library_roots(Arena *arena) {
    Strings roots = {0};
    if (setting("TUNECTL_CUDA")) {
        PUSH(arena, &roots, path_absolute(arena, setting("TUNECTL_CUDA")));
        return roots;
    }
    if (setting("CUDA_HOME"))
        PUSH(arena, &roots, path_absolute(arena, setting("CUDA_HOME")));
    if (setting("CUDA_PATH"))
        PUSH(arena, &roots, path_absolute(arena, setting("CUDA_PATH")));
    char *program = realpath("/proc/self/exe", NULL);
    const char *folder = program ? path_folder(arena, program) : NULL;
    free(program);
    if (folder)
        PUSH(arena, &roots, path_join(arena, folder, "cuda"));
    PUSH(arena, &roots, "/usr/local/cuda");
    if (folder)
        add_installed_wheels(arena, folder, &roots);
    return roots;
}

static void *open_first(Arena *arena, const char *folder, const char *const *names) {
    void *library = NULL;
    for (; !library && *names; names++)
        library = dlopen(path_join(arena, folder, *names), RTLD_NOW | RTLD_LOCAL);
    return library;
}

void *library_open(const char *const *names) {
    static const char *const FOLDERS[] = {"lib64", "lib", "extras/CUPTI/lib64"};
    Arena arena = {0};
    Strings roots = library_roots(&arena);
    void *library = NULL;
    for (size_t i = 0; i < roots.count; i++) {
        for (size_t j = 0; !library && j < COUNT_OF(FOLDERS); j++)
            library = open_first(&arena, path_join(&arena, roots.items[i], FOLDERS[j]), names);
    }
    if (!library && !setting("TUNECTL_CUDA"))
        library = open_first(&arena, "", names);
    arena_free(&arena);
    return library;
}

const char *library_bind(void *library, const Symbol *symbols, size_t count, void *table) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
}
