#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_all(int fd, size_t limit, Text *text) {
    char chunk[1 << 16];
    while (text->size <= limit) {
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got == 0)
            break;
        if (got > 0)
            text_append(text, chunk, (size_t)got);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_read(Arena *arena, const char *path, size_t limit, Bytes *content, Error *error) {
    Text text = {.arena = arena};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = fd >= 0 && read_all(fd, limit, &text);
    int cause = errno;
    if (fd >= 0)
        close(fd);
    if (!ok)
        return FAIL(error, STATUS_BAD_INPUT, "%s: cannot read: %s", path, strerror(cause));
    if (text.size > limit)
        return FAIL(error, STATUS_BAD_INPUT, "%s: larger than the limit of %zu bytes", path, limit);
    *content = (Bytes){text_string(&text), text.size};
    return true;
}

// Writes everything and closes `fd`. On failure errno has the cause.
static bool write_and_close(int fd, Bytes content, bool durable) {
    size_t done = 0;
    bool ok = true;
    while (ok && done < content.size) {
        ssize_t wrote = write(fd, (const char *)content.data + done, content.size - done);
        if (wrote >= 0)
            done += (size_t)wrote;
        else
            ok = errno == EINTR;
    }
    ok = ok && (!durable || fsync(fd) == 0);
    int cause = errno;
    if (close(fd) != 0 && ok)
        return false;
    errno = cause;
    return ok;
}

static bool replace(Arena *arena, const char *path, const struct stat *old, Bytes content) {
    char *temporary = arena_printf(arena, "%s/.tunectl-XXXXXX", path_folder(arena, path));
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return false;
    mode_t mask = umask(0);
    umask(mask);
    fchmod(fd, old ? old->st_mode & 0777 : 0666 & ~mask);
    if (write_and_close(fd, content, true) && rename(temporary, path) == 0)
        return true;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return false;
}

static const char *resolve(Arena *arena, const char *path) {
    char *real = realpath(path, NULL);
    const char *copy = real ? arena_strdup(arena, real) : NULL;
    free(real);
    return copy;
}

bool file_write(const char *path, Bytes content, Error *error) {
    Arena arena = {0};
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool ok = file_make_folders(path_folder(&arena, path), error);
    if (ok) {
        if (exists && !S_ISREG(old.st_mode)) {
            int fd = open(path, O_WRONLY | O_CLOEXEC);
            ok = fd >= 0 && write_and_close(fd, content, false);
        } else {
            const char *target = resolve(&arena, path);
            ok = replace(&arena, target ? target : path, exists ? &old : NULL, content);
        }
        if (!ok)
            error_set(error, STATUS_FAILED, "%s: cannot write: %s", path, strerror(errno));
    }
    arena_free(&arena);
    return ok;
}

bool file_check_writable(const char *path, Error *error) {
    struct stat info;
    if (*path == '\0')
        return FAIL(error, STATUS_BAD_INPUT, "the output's name is empty");
    bool exists = stat(path, &info) == 0;
    if ((exists && S_ISDIR(info.st_mode)) || path[strlen(path) - 1] == '/')
        return FAIL(error, STATUS_BAD_INPUT, "%s: is a folder; name a file", path);
    if (exists && !S_ISREG(info.st_mode))
        return true;
    Arena arena = {0};
    const char *folder = path_folder(&arena, path);
    while (stat(folder, &info) != 0 && strcmp(folder, ".") != 0 && strcmp(folder, "/") != 0)
        folder = path_folder(&arena, folder);
    bool ok = access(path_join(&arena, folder, "."), W_OK | X_OK) == 0;
    if (!ok)
        error_set(error, STATUS_BAD_INPUT, "%s: cannot write in %s: %s", path, folder,
                  strerror(errno));
    arena_free(&arena);
    return ok;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool file_has_content(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0;
}

bool file_is_regular(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

bool file_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool file_holds(const char *path, Bytes content) {
    Arena arena = {0};
    Bytes present = {0};
    Error unread = {0};
    bool same = file_is_regular(path) && file_read(&arena, path, content.size, &present, &unread) &&
                present.size == content.size &&
                memcmp(present.data, content.data, content.size) == 0;
    error_clear(&unread);
    arena_free(&arena);
    return same;
}

bool file_same(const char *a, const char *b) {
    struct stat left;
    struct stat right;
    if (stat(a, &left) == 0 && stat(b, &right) == 0)
        return S_ISREG(left.st_mode) && left.st_dev == right.st_dev && left.st_ino == right.st_ino;
    Arena arena = {0};
    bool same = strcmp(path_absolute(&arena, a), path_absolute(&arena, b)) == 0;
    arena_free(&arena);
    return same;
}

bool file_make_folders(const char *path, Error *error) {
    Arena arena = {0};
    char *partial = arena_printf(&arena, "%s/", path);
    bool ok = true;
    for (char *slash = strchr(partial + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat info;
        int cause = mkdir(partial, 0777) == 0 ? 0 : errno;
        if (stat(partial, &info) != 0 || !S_ISDIR(info.st_mode))
            ok = FAIL(error, STATUS_FAILED, "%s: cannot create the folder: %s", partial,
                      strerror(cause));
        *slash = '/';
    }
    arena_free(&arena);
    return ok;
}

const char *path_folder(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : arena_copy(arena, path, (size_t)(slash - path));
}

const char *path_join(Arena *arena, const char *folder, const char *path) {
    size_t length = strlen(folder);
    if (path[0] == '/' || length == 0 || strcmp(folder, ".") == 0)
        return path;
    return arena_printf(arena, "%s%s%s", folder, folder[length - 1] == '/' ? "" : "/", path);
}

// Follows `path` one name at a time, resolving links as far as it exists.
static const char *absolute_folder(Arena *arena, const char *path) {
    const char *reached = path[0] == '/' ? "/" : resolve(arena, ".");
    if (!reached)
        reached = "/";
    char *rest = arena_strdup(arena, path);
    for (char *name = strsep(&rest, "/"); name; name = strsep(&rest, "/")) {
        if (strcmp(name, "..") == 0) {
            reached = path_folder(arena, reached);
        } else if (*name != '\0' && strcmp(name, ".") != 0) {
            const char *next = path_join(arena, reached, name);
            const char *real = resolve(arena, next);
            reached = real ? real : next;
        }
    }
    return reached;
}

const char *path_normalize(Arena *arena, const char *path) {
    Strings names = {0};
    char *rest = arena_strdup(arena, path);
    for (char *name = strsep(&rest, "/"); name; name = strsep(&rest, "/")) {
        bool can_go_up = names.count > 0 && strcmp(names.items[names.count - 1], "..") != 0;
        if (strcmp(name, "..") == 0 && can_go_up)
            names.count--;
        else if (*name != '\0' && strcmp(name, ".") != 0)
            PUSH(arena, &names, name);
    }
    Text text = {.arena = arena};
    for (size_t i = 0; i < names.count; i++)
        text_printf(&text, "%s%s", i > 0 || path[0] == '/' ? "/" : "", names.items[i]);
    return text.size > 0 ? text.data : ".";
}

const char *path_absolute(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    if (*name == '\0' || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return absolute_folder(arena, path);
    return path_join(arena, absolute_folder(arena, path_folder(arena, path)), name);
}

const char *path_relative(Arena *arena, const char *folder, const char *path) {
    const char *from = path_join(arena, absolute_folder(arena, folder), "");
    const char *to = path_absolute(arena, path);
    size_t shared = 0;
    for (size_t i = 0; from[i] != '\0' && from[i] == to[i]; i++) {
        if (from[i] == '/')
            shared = i + 1;
    }
    Text way = {.arena = arena};
    for (const char *c = from + shared; *c != '\0'; c++) {
        if (*c == '/')
            text_printf(&way, "../");
    }
    text_printf(&way, "%s", to + shared);
    return way.size > 0 ? way.data : ".";
}

Strings path_glob(Arena *arena, const char *folder, const char *pattern) {
    Text whole = {.arena = arena};
    for (const char *at = folder; *at != '\0'; at++)
        text_printf(&whole, strchr("*?[]{},\\", *at) ? "\\%c" : "%c", *at);
    text_printf(&whole, "%s", pattern);
    glob_t matches = {0};
    glob(whole.data, GLOB_BRACE, NULL, &matches);
    Strings paths = {0};
    for (size_t i = 0; i < matches.gl_pathc; i++)
        PUSH(arena, &paths, arena_strdup(arena, matches.gl_pathv[i]));
    globfree(&matches);
    return paths;
}
