#include "tests/support/mangle.h"

#include "tests/support/support.h"

#include <string.h>

typedef enum {
    UTF8,
    UTF16_LITTLE,
    UTF16_BIG,
} Encoding;

static void append_ascii(Text *out, Encoding encoding, char c) {
    const char padded[] = {0, c, 0};
    text_append(out, encoding == UTF16_BIG ? padded : padded + 1, encoding == UTF8 ? 1 : 2);
}

Bytes mangle_encode(const char *text, size_t which) {
    static const char *const MARKS[] = {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"};
    static const char *const LINE_ENDS[] = {"\n", "\r\n", "\r"};
    Encoding encoding = (Encoding)(which % 3);
    const char *line_end = LINE_ENDS[which / 3 % 3];
    Text out = {.arena = ARENA};
    if (which / 9 == 1)
        text_printf(&out, "%s", MARKS[encoding]);
    for (const char *c = text; *c != '\0'; c++) {
        if (*c != '\n') {
            append_ascii(&out, encoding, *c);
            continue;
        }
        for (const char *end = line_end; *end != '\0'; end++)
            append_ascii(&out, encoding, *end);
    }
    return (Bytes){text_string(&out), out.size};
}

const char *mangle_damage(Random *random, const char *text) {
    static const char INSERTS[] = "[]{}:,;-.\"'#&*!<%?|~_0019ex \t\n\r\xc3\xff";
    for (size_t edits = 1 + random_below(random, 3); edits > 0; edits--) {
        size_t length = strlen(text);
        size_t at = random_below(random, length + 1);
        size_t removed = random_below(random, 3);
        const char *rest = text + (at + removed < length ? at + removed : length);
        int inserted = (int)random_below(random, 3);
        const char *insert = INSERTS + random_below(random, sizeof INSERTS - 1);
        text = arena_printf(ARENA, "%.*s%.*s%s", (int)at, text, inserted, insert, rest);
    }
    return text;
}

const char *mangle_repeat(const char *piece, size_t count) {
    Text text = {.arena = ARENA};
    for (size_t i = 0; i < count; i++)
        text_append(&text, piece, strlen(piece));
    return text_string(&text);
}
