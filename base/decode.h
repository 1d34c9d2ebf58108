// Text files as editors and spreadsheets save them.
#pragma once

#include "base/text.h"

// Gives UTF-8 with '\n' line ends and a zero byte after it, and none inside. Takes UTF-8 and UTF-16
// with or without a byte order mark; bytes that are not UTF-8 are read as Latin-1. No-break spaces
// become spaces, and zero-width ones go. What is not text is STATUS_BAD_INPUT, naming `file`.
bool decode_text(Arena *arena, const char *file, Bytes raw, Bytes *text, Error *error);
