#include "objectives/capturing/folder.h"

#include "base/file.h"
#include "base/formats/yaml.h"
#include "objectives/name.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static const char *const SUBFOLDERS[] = {"parts", "ptx", "buffers"};

static const char *inside(const CaptureFolder *folder, const char *name) {
    return path_join(folder->arena, folder->path, name);
}

static Strings parts_of(const CaptureFolder *folder) {
    return path_glob(folder->arena, folder->path, "/parts/[0-9]*-[0-9]*.json");
}

static Bytes new_objective(const CaptureFolder *folder) {
    const char *whole = path_absolute(folder->arena, folder->objective);
    const char *name = name_from_path(folder->arena, path_folder(folder->arena, whole));
    const char *text =
        arena_printf(folder->arena, "name: %s\nop: capture\nlaunches: capture.json\n", name);
    return (Bytes){text, strlen(text)};
}

static void describe(CaptureFolder *folder, Arena *arena, const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    *folder = (CaptureFolder){arena, arena_copy(arena, path, length), .lock = -1};
    folder->objective = inside(folder, "objective.yaml");
}

static void unlock(CaptureFolder *folder) {
    if (folder->lock >= 0)
        close(folder->lock);
    folder->lock = -1;
}

// A file system without locks is let through.
static bool lock(CaptureFolder *folder, Error *error) {
    folder->lock = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->lock < 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: cannot open: %s", folder->path, strerror(errno));
    if (flock(folder->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: another `tunectl capture` is writing there; choose another folder",
                folder->path);
}

// Only files with the names that a capture gives are removed, since the folder may hold others.
static void remove_unused(const CaptureFolder *folder, const Seen *seen) {
    Strings files = path_glob(folder->arena, folder->path, "/{ptx/*.ptx,buffers/*.bin}");
    for (size_t i = 0; i < files.count; i++) {
        const char *name = strrchr(files.items[i], '/') + 1;
        Digest digest;
        if (digest_parse(arena_copy(folder->arena, name, strlen(name) - strlen(".bin")), &digest) &&
            !seen_uses(seen, files.items[i]))
            remove(files.items[i]);
    }
}

static void remove_parts(const CaptureFolder *folder) {
    Strings files = path_glob(folder->arena, folder->path, "/parts/{[0-9]*-*.{json,tmp},lock}");
    for (size_t i = 0; i < files.count; i++)
        remove(files.items[i]);
}

// A capture that is to be replaced waits there until the program has launched a kernel.
static const char *replaced(const CaptureFolder *folder) {
    return inside(folder, "parts/replaced");
}

static bool check_objective(const CaptureFolder *folder, Error *error) {
    const Node *root = NULL;
    const char *op = NULL;
    if (!node_read(folder->arena, folder->objective, &root, error))
        return false;
    if (node_get(root, "op") && node_string(node_get(root, "op"), &op, error) &&
        strcmp(op, "capture") == 0)
        return true;
    return FAIL(error, STATUS_BAD_INPUT, "%s is not of a capture; choose another folder",
                folder->objective);
}

static bool check_unused(const CaptureFolder *folder, Error *error) {
    if (file_exists(inside(folder, "capture.json")))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s holds a capture; choose another folder, or replace it with --force",
                    folder->path);
    if (parts_of(folder).count > 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s holds an unfinished capture; run this command without a program to finish "
                    "it, or replace it with --force",
                    folder->path);
    return true;
}

static bool prepare(const CaptureFolder *folder, bool replace, Error *error) {
    bool has_objective = file_exists(folder->objective);
    if (parts_of(folder).count == 0) // as after a kill that came before the first launch
        rename(replaced(folder), inside(folder, "capture.json"));
    if ((has_objective && !check_objective(folder, error)) ||
        (!replace && !check_unused(folder, error)))
        return false;
    remove(replaced(folder));
    remove_parts(folder);
    for (size_t i = 0; i < COUNT_OF(SUBFOLDERS); i++) {
        if (!file_make_folders(inside(folder, SUBFOLDERS[i]), error))
            return false;
    }
    rename(inside(folder, "capture.json"), replaced(folder));
    return has_objective || file_write(folder->objective, new_objective(folder), error);
}

bool capture_folder_begin(CaptureFolder *folder, Arena *arena, const char *path, bool replace,
                          Error *error) {
    describe(folder, arena, path);
    if (file_check_writable(inside(folder, "capture.json"), error) &&
        file_make_folders(folder->path, error) && lock(folder, error) &&
        prepare(folder, replace, error))
        return true;
    unlock(folder);
    return false;
}

bool capture_folder_resume(CaptureFolder *folder, Arena *arena, const char *path, Error *error) {
    describe(folder, arena, path);
    if (parts_of(folder).count == 0 || file_exists(inside(folder, "capture.json")))
        return FAIL(error, STATUS_BAD_INPUT,
                    "the program is missing, and %s holds no unfinished capture; give it after --, "
                    "as in: -- python serve.py",
                    folder->path);
    if (lock(folder, error))
        return true;
    unlock(folder);
    return false;
}

static void tidy(const CaptureFolder *folder, const Seen *seen) {
    bool restored =
        seen->kernels.count == 0 && rename(replaced(folder), inside(folder, "capture.json")) == 0;
    remove(replaced(folder));
    remove_parts(folder);
    if (!restored)
        remove_unused(folder, seen);
    for (size_t i = 0; i < COUNT_OF(SUBFOLDERS); i++)
        rmdir(inside(folder, SUBFOLDERS[i])); // if it is empty
    if (seen->kernels.count == 0 && !restored &&
        file_holds(folder->objective, new_objective(folder)))
        remove(folder->objective);
}

bool capture_folder_finish(CaptureFolder *folder, CaptureSummary *summary, Error *error) {
    // A process that outlives the program may be in the middle of a snapshot.
    int snapshots = open(inside(folder, "parts/lock"), O_RDWR | O_CLOEXEC);
    if (snapshots >= 0)
        flock(snapshots, LOCK_EX);
    Strings parts = parts_of(folder);
    Seen seen;
    seen_merge(&seen, folder->arena, folder->path, &parts);
    *summary = capture_summary(&seen);
    bool ok = seen.kernels.count == 0 ||
              file_write(inside(folder, "capture.json"), seen_write(&seen), error);
    if (ok)
        tidy(folder, &seen);
    else
        error_set(error, STATUS_FAILED,
                  "%s\nNothing is lost: once that is mended, run this command without a program.",
                  error->message);
    seen_close(&seen);
    if (snapshots >= 0)
        close(snapshots);
    unlock(folder);
    return ok;
}
