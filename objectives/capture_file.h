// Reads the capture.json of a capture's folder. docs/internals/capture.md has its format.
#pragma once

#include "kernels/capture.h"

// Checks the PTX of every launch that has a snapshot, but opens no snapshot. The launches get no
// kernels. Errors are STATUS_BAD_INPUT with file, line and cause.
bool capture_file_read(Arena *arena, const char *path, Capture *capture, Error *error);

// A kernel's identity: the digest of its stored PTX after the line with `.version`. The text must
// have a zero byte after it.
Digest capture_ptx_digest(Bytes ptx);
