#include "base/formats/stream.h"

#include "base/formats/decode.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

struct Stream {
    Arena arena;
    const char *path;
    gzFile file;
    Decoder decoder;
    char *raw;
    size_t raw_size;
    bool ended; // the file has been read to its end
    char *text; // from `at` to `end` it is decoded and not yet taken; a zero byte follows
    char *at;
    char *end;
    int line;
    bool line_ended;
};

static bool read_raw(Stream *stream, Error *error) {
    unsigned room = (unsigned)(STREAM_PIECE - stream->raw_size);
    int got = gzread(stream->file, stream->raw + stream->raw_size, room);
    int cause = errno;
    int status = Z_OK;
    gzerror(stream->file, &status);
    if (status == Z_ERRNO)
        return FAIL(error, STATUS_BAD_INPUT, "%s: cannot read: %s", stream->path, strerror(cause));
    if (status != Z_OK || got < 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: the compressed data is %s; copy the file again",
                    stream->path, status == Z_BUF_ERROR ? "cut off" : "damaged");
    stream->raw_size += (size_t)got;
    stream->ended = (unsigned)got < room;
    return true;
}

// Appends to the text that has not been taken, which must be no longer than a line may be.
static bool decode_raw(Stream *stream, Error *error) {
    size_t kept = (size_t)(stream->end - stream->at);
    stream->at = memmove(stream->text, stream->at, kept);
    stream->end = stream->at + kept;
    Bytes raw = {stream->raw, stream->raw_size};
    if (!decoder_run(&stream->decoder, &raw, stream->ended, &stream->end, error))
        return false;
    *stream->end = '\0';
    memmove(stream->raw, raw.data, raw.size);
    stream->raw_size = raw.size;
    return stream->decoder.line <= STREAM_MAX_LINES ||
           FAIL(error, STATUS_BAD_INPUT, "%s: more than the limit of %d lines", stream->path,
                STREAM_MAX_LINES);
}

static bool refill(Stream *stream, Error *error) {
    return read_raw(stream, error) && decode_raw(stream, error);
}

bool stream_open(const char *path, Stream **stream, Error *error) {
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return FAIL(error, STATUS_BAD_INPUT, "%s: cannot read: %s", path, strerror(errno));
    Arena arena = {0};
    Stream *opened = NEW(&arena, Stream);
    opened->path = arena_strdup(&arena, path);
    opened->file = file;
    opened->raw = arena_alloc(&arena, STREAM_PIECE, 1);
    opened->text = arena_alloc(&arena, STREAM_MAX_LINE + DECODE_GROWTH * STREAM_PIECE + 1, 1);
    opened->at = opened->end = opened->text;
    opened->arena = arena;
    if (read_raw(opened, error) &&
        decoder_start(&opened->decoder, opened->path, (Bytes){opened->raw, opened->raw_size},
                      error) &&
        decode_raw(opened, error)) {
        *stream = opened;
        return true;
    }
    stream_close(opened);
    return false;
}

void stream_close(Stream *stream) {
    gzclose(stream->file);
    Arena arena = stream->arena;
    arena_free(&arena);
}

const char *stream_head(const Stream *stream) {
    return stream->text;
}

bool stream_piece(Stream *stream, Bytes *piece, Error *error) {
    while (stream->at == stream->end && !stream->ended) {
        if (!refill(stream, error))
            return false;
    }
    *piece = (Bytes){stream->at, (size_t)(stream->end - stream->at)};
    stream->at = stream->end;
    return true;
}

bool stream_line(Stream *stream, char **line, Error *error) {
    for (;;) {
        char *stop = strchrnul(stream->at, '\n');
        if (stop - stream->at > STREAM_MAX_LINE)
            return FAIL(error, STATUS_BAD_INPUT, "%s:%d: a line passes the limit of %d bytes",
                        stream->path, stream->line + 1, STREAM_MAX_LINE);
        if (stop < stream->end || stream->ended) {
            *line = stream->at < stream->end ? stream->at : NULL;
            stream->line += *line != NULL;
            stream->line_ended = stop < stream->end;
            stream->at = stop + stream->line_ended;
            *stop = '\0';
            return true;
        }
        if (!refill(stream, error))
            return false;
    }
}

bool stream_line_ended(const Stream *stream) {
    return stream->line_ended;
}

int stream_line_number(const Stream *stream) {
    return stream->line;
}

bool stream_rest(Arena *arena, Stream *stream, size_t limit, Bytes *text, Error *error) {
    Text rest = {.arena = arena};
    Bytes piece;
    do {
        if (!stream_piece(stream, &piece, error))
            return false;
        if (rest.size + piece.size > limit)
            return FAIL(error, STATUS_BAD_INPUT, "%s: larger than the limit of %zu bytes",
                        stream->path, limit);
        text_append(&rest, piece.data, piece.size);
    } while (piece.size > 0);
    *text = (Bytes){rest.data, rest.size};
    return true;
}
