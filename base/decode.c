#include "base/decode.h"

#include <stdint.h>
#include <string.h>

typedef enum {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG,
} Encoding;

typedef struct {
    const unsigned char *at;
    const unsigned char *end;
    Encoding encoding;
} Source;

enum {
    BROKEN = 0x110000, // past the last code point
    END_OF_FILE_MARK = 0x1a,
};

static bool starts_with(Bytes raw, const char *magic, size_t size) {
    return raw.size >= size && memcmp(raw.data, magic, size) == 0;
}

// What to say of a file that is recognisably something else; NULL if it may be text.
static const char *foreign_format(Bytes raw) {
    if (starts_with(raw, "\x1f\x8b", 2))
        return "is compressed; unpack it with gunzip";
    if (starts_with(raw, "PK\3\4", 4) || starts_with(raw, "\xd0\xcf\x11\xe0", 4))
        return "is a workbook or an archive; save it as CSV or plain text";
    if (starts_with(raw, "\xff\xfe\0\0", 4) || starts_with(raw, "\0\0\xfe\xff", 4))
        return "is UTF-32; save it as UTF-8";
    return NULL;
}

// Without a byte order mark, UTF-16 shows in the zero half of its first character.
static Encoding detect_encoding(Bytes raw) {
    const unsigned char *byte = raw.data;
    if (raw.size < 2)
        return UTF8;
    if (starts_with(raw, "\xff\xfe", 2) || byte[1] == 0)
        return UTF16_LITTLE;
    if (starts_with(raw, "\xfe\xff", 2) || byte[0] == 0)
        return UTF16_BIG;
    return UTF8;
}

static bool is_surrogate(uint32_t code) {
    return code >= 0xd800 && code <= 0xdfff;
}

static uint32_t next_utf8(Source *source) {
    static const uint32_t LEAST[] = {0, 0x80, 0x800, 0x10000};
    uint32_t lead = *source->at++;
    if (lead < 0xc2 || lead > 0xf4)
        return lead;
    size_t following = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t code = lead & (0x3fU >> following);
    for (size_t i = 0; i < following; i++) {
        if (source->at + i == source->end || (source->at[i] & 0xc0) != 0x80)
            return lead;
        code = code << 6 | (source->at[i] & 0x3f);
    }
    if (code < LEAST[following] || code >= BROKEN || is_surrogate(code))
        return lead;
    source->at += following;
    return code;
}

static uint32_t next_unit(Source *source) {
    if (source->end - source->at < 2)
        return BROKEN;
    uint32_t first = *source->at++;
    uint32_t second = *source->at++;
    return source->encoding == UTF16_BIG ? first << 8 | second : second << 8 | first;
}

static uint32_t next_utf16(Source *source) {
    uint32_t high = next_unit(source);
    if (!is_surrogate(high))
        return high;
    uint32_t low = next_unit(source);
    if (high >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
        return BROKEN;
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static char *put_utf8(char *out, uint32_t code) {
    static const unsigned char LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(LEADS[following] | code >> (6 * following));
    for (int i = following - 1; i >= 0; i--)
        *out++ = (char)(0x80 | (code >> (6 * i) & 0x3f));
    return out;
}

static bool is_invisible(uint32_t code) {
    return code == 0xfeff || code == 0x200b || code == END_OF_FILE_MARK;
}

static uint32_t plain_form(uint32_t code) {
    if (code == '\r')
        return '\n';
    if (code == 0xa0 || code == 0x2009 || code == 0x202f)
        return ' ';
    // Windows has punctuation here, where Latin-1 has control codes that YAML forbids.
    return code >= 0x80 && code < 0xa0 ? '?' : code;
}

bool decode_text(Arena *arena, const char *file, Bytes raw, Bytes *text, Error *error) {
    const char *foreign = foreign_format(raw);
    if (foreign)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", file, foreign);
    const unsigned char *bytes = raw.size > 0 ? raw.data : "";
    Source source = {bytes, bytes + raw.size, detect_encoding(raw)};
    char *start = arena_alloc(arena, raw.size + 1, 2); // Latin-1 grows most: to twice its size
    char *out = start;
    size_t line = 1;
    uint32_t previous = 0;
    while (source.at < source.end) {
        uint32_t code = source.encoding == UTF8 ? next_utf8(&source) : next_utf16(&source);
        if (code == 0 || code == BROKEN)
            return FAIL(error, STATUS_BAD_INPUT, "%s:%zu: not text (%s); save the file as UTF-8",
                        file, line, code == 0 ? "a zero byte" : "broken UTF-16");
        if (!is_invisible(code) && !(code == '\n' && previous == '\r')) {
            out = put_utf8(out, plain_form(code));
            line += out[-1] == '\n';
        }
        previous = code;
    }
    *text = (Bytes){start, (size_t)(out - start)};
    return true;
}
