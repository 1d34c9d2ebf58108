// Text files of any size, gzipped or not, read once from start to end in constant memory. The text
// is as decode_text gives it. Errors are STATUS_BAD_INPUT and name the file.
#pragma once

#include "base/text.h"

enum {
    STREAM_PIECE = 1 << 20, // bytes read at a time
    STREAM_MAX_LINE = 1 << 20,
    STREAM_MAX_LINES = 2000000000,
};

typedef struct Stream Stream;

// Reads the first piece. Pipes work too. After a failure there is nothing to close.
bool stream_open(const char *path, Stream **stream, Error *error);
void stream_close(Stream *stream);

// The first piece, to tell the format by. Only before anything has been taken.
const char *stream_head(const Stream *stream);

// Takes the next piece, which lasts until the next call. It is empty at the end of the file.
bool stream_piece(Stream *stream, Bytes *piece, Error *error);

// Takes the next line, without its end; NULL at the end of the file. The caller may change it, and
// it lasts until the next call.
bool stream_line(Stream *stream, char **line, Error *error);

// Whether the line that was taken last had a line end. Only a file's last line can lack one.
bool stream_line_ended(const Stream *stream);

// How many lines stream_line has given.
int stream_line_number(const Stream *stream);

// Takes all that is left, and refuses more than `limit` bytes.
bool stream_rest(Arena *arena, Stream *stream, size_t limit, Bytes *text, Error *error);
