// Whole files, and paths.
#pragma once

#include "base/text.h"

// Reads at most `limit` bytes, and puts a zero byte after them. A file that is missing, unreadable
// or larger is STATUS_BAD_INPUT.
bool file_read(Arena *arena, const char *path, size_t limit, Bytes *content, Error *error);

// Replaces the file atomically and durably, creating missing folders. On failure the old file is
// untouched. Writes through a symbolic link, and directly to a device or pipe.
bool file_write(const char *path, Bytes content, Error *error);

// Says before long work whether file_write is likely to succeed; STATUS_BAD_INPUT if not.
bool file_check_writable(const char *path, Error *error);

bool file_exists(const char *path);

// Whether it is a regular file that is not empty, so that writing to it would lose something.
bool file_has_content(const char *path);

// Whether it exists and is no folder, device or pipe.
bool file_is_regular(const char *path);

bool file_is_folder(const char *path);

// Whether it is a regular file with exactly this content.
bool file_holds(const char *path, Bytes content);

// Whether writing to one path would replace what the other holds. Neither need exist.
bool file_same(const char *a, const char *b);

// Like mkdir -p.
bool file_make_folders(const char *path, Error *error);

// The folder that holds `path`; "." for a bare name.
const char *path_folder(Arena *arena, const char *path);

// `path` as seen from `folder`; unchanged if it is absolute.
const char *path_join(Arena *arena, const char *folder, const char *path);

// Without "." and with each ".." cancelled against the name before it, as if there were no links.
const char *path_normalize(Arena *arena, const char *path);

// Absolute, with the links of its folders resolved. The path need not exist.
const char *path_absolute(Arena *arena, const char *path);

// The way from `folder` to `path`, such as "../kernels/a.yaml". Neither need exist.
const char *path_relative(Arena *arena, const char *folder, const char *path);

// The paths that match `pattern` appended to `folder`, sorted. The pattern may have wildcards and
// braces, and the folder is taken literally.
Strings path_glob(Arena *arena, const char *folder, const char *pattern);
