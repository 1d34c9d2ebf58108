#include "controls/overlay/overlay.h"

#include "base/file.h"
#include "controls/launcher/generate.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    INDEX_LIMIT = 256 << 20
};

// An index that was cut short, or saved in another way, is still tunectl's.
bool overlay_check(Arena *arena, const char *folder, Error *error) {
    static const char START[] = "{\n  \"overlay\":";
    const char *path = path_join(arena, folder, OVERLAY_INDEX);
    Bytes text;
    if (!file_check_writable(path, error))
        return false;
    if (!file_has_content(path))
        return true;
    return file_read(arena, path, INDEX_LIMIT, &text, error) &&
           (strstr(text.data, "\"overlay\":") || strncmp(START, text.data, text.size) == 0 ||
            generated_refuse_foreign(path, error));
}

static bool remove_leftovers(Arena *arena, const char *index, const char *folder, Error *error) {
    Text pattern = {.arena = arena};
    text_printf(&pattern, "/");
    for (size_t i = 0; i < sizeof(Digest) - 1; i++)
        text_printf(&pattern, "[0-9a-f]");
    text_printf(&pattern, ".cubin");
    Strings cubins = path_glob(arena, folder, text_string(&pattern));
    for (size_t i = 0; i < cubins.count; i++) {
        const char *path = cubins.items[i];
        if (!strstr(index, strrchr(path, '/') + 1) && unlink(path) != 0 && errno != ENOENT)
            return FAIL(error, STATUS_FAILED, "%s: cannot remove: %s", path, strerror(errno));
    }
    return true;
}

bool overlay_write(Arena *arena, const Overlay *overlay, const char *folder, bool *changed,
                   Error *error) {
    for (size_t i = 0; i < overlay->count; i++) {
        const OverlayPart *part = &overlay->items[i];
        for (size_t j = 0; j < part->rules.count; j++) {
            GeneratedFile cubin = {part->rules.items[j].file, part->rules.items[j].cubin};
            if (cubin.name && !generated_write_file(folder, &cubin, changed, error))
                return false;
        }
    }
    const char *index = overlay_index(arena, overlay);
    return generated_write_file(folder, &(GeneratedFile){OVERLAY_INDEX, {index, strlen(index)}},
                                changed, error) &&
           remove_leftovers(arena, index, folder, error);
}
