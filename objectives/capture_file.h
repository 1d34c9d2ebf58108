// Reads the capture.json of a capture's folder. docs/internals/capture.md has its format.
#pragma once

#include "kernels/capture.h"

// Checks the PTX of every launch that has a snapshot, but opens no snapshot. The launches get no
// kernels. Errors are STATUS_BAD_INPUT with file, line and cause.
bool capture_file_read(Arena *arena, const char *path, Capture *capture, Error *error);
