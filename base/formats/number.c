#include "base/formats/number.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define MANTISSA DIGITS ".,_' "

enum {
    MAX_LENGTH = 400 // any double printed with %f fits; longer text is refused
};

// A number without its separators, as strtod reads it.
typedef struct {
    char text[MAX_LENGTH + 1];
    size_t size;
    const char *rest; // what follows it in the original, less spaces
} Plain;

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\n");
}

static const char *skip_sign(const char *text) {
    return text + (*text == '-' || *text == '+');
}

static size_t mantissa_length(const char *digits) {
    size_t length = strspn(digits, MANTISSA);
    while (length > 0 && digits[length - 1] == ' ')
        length--;
    return length;
}

static size_t exponent_length(const char *text) {
    if (*text != 'e' && *text != 'E')
        return 0;
    const char *digits = skip_sign(text + 1);
    size_t count = strspn(digits, DIGITS);
    return count > 0 ? (size_t)(digits - text) + count : 0;
}

// Whether it has the form of 1,500 or 1.500.
static bool is_ambiguous(const char *digits) {
    size_t before = strspn(digits, DIGITS);
    if (before < 1 || before > 3 || digits[0] == '0')
        return false;
    if (digits[before] != '.' && digits[before] != ',')
        return false;
    return mantissa_length(digits) == before + 4 && strspn(digits + before + 1, DIGITS) == 3 &&
           exponent_length(digits + before + 4) == 0;
}

DecimalMark number_decimal_mark(const char *text) {
    const char *digits = skip_sign(skip_spaces(text));
    size_t length = mantissa_length(digits);
    const char *point = memrchr(digits, '.', length);
    const char *comma = memrchr(digits, ',', length);
    if ((!point && !comma) || is_ambiguous(digits))
        return DECIMAL_UNKNOWN;
    if (point && comma)
        return point > comma ? DECIMAL_POINT : DECIMAL_COMMA;
    if (point)
        return strchr(digits, '.') == point ? DECIMAL_POINT : DECIMAL_COMMA;
    return strchr(digits, ',') == comma ? DECIMAL_COMMA : DECIMAL_POINT;
}

// Underscores may stand between any digits. Other separators, of one kind, must mark thousands.
static bool is_well_grouped(const char *digits, size_t length) {
    size_t first = strspn(digits, DIGITS);
    if (first >= length)
        return true;
    char separator = digits[first];
    if (first == 0 || (separator != '_' && (first > 3 || digits[0] == '0')))
        return false;
    for (size_t at = first; at < length;) {
        size_t group = strspn(digits + at + 1, DIGITS);
        if (digits[at] != separator || group == 0 || (separator != '_' && group != 3))
            return false;
        at += 1 + group;
    }
    return true;
}

static bool not_a_number(const char *text, Error *error) {
    if (*skip_spaces(text) == '\0')
        return FAIL(error, STATUS_BAD_INPUT, "is empty; expected a number");
    return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a number", text);
}

static bool ambiguous(const char *text, Error *error) {
    const char *digits = skip_sign(skip_spaces(text));
    int before = (int)strspn(digits, DIGITS);
    const char *after = digits + before + 1;
    return FAIL(error, STATUS_BAD_INPUT,
                "'%s' is ambiguous; write %.*s%.3s for thousands, or %.*s.%.3s0 for a fraction",
                text, before, digits, after, before, digits, after);
}

// Reads the number at the start of `text`.
static bool make_plain(const char *text, DecimalMark assumed, Plain *plain, Error *error) {
    if (strnlen(text, MAX_LENGTH + 1) > MAX_LENGTH)
        return FAIL(error, STATUS_BAD_INPUT, "'%.20s...' is too long for a number", text);
    const char *start = skip_spaces(text);
    const char *digits = skip_sign(start);
    if (assumed == DECIMAL_UNKNOWN && is_ambiguous(digits))
        return ambiguous(text, error);
    DecimalMark proved = number_decimal_mark(text);
    int mark = (int)(proved != DECIMAL_UNKNOWN ? proved : assumed);
    size_t length = mantissa_length(digits);
    const char *end = digits + length;
    const char *fraction = memchr(digits, mark, length);
    if (length == (fraction ? 1 : 0) ||
        (fraction && fraction + 1 + strspn(fraction + 1, DIGITS) != end))
        return not_a_number(text, error);
    if (!is_well_grouped(digits, fraction ? (size_t)(fraction - digits) : length))
        return not_a_number(text, error);
    const char *rest = end + exponent_length(end);
    plain->size = 0;
    for (const char *c = start; c < rest; c++) {
        if (c == fraction)
            plain->text[plain->size++] = '.';
        else if (!strchr(".,_' ", *c))
            plain->text[plain->size++] = *c;
    }
    plain->text[plain->size] = '\0';
    plain->rest = skip_spaces(rest);
    return true;
}

static bool out_of_range(const char *text, Error *error) {
    return FAIL(error, STATUS_BAD_INPUT, "'%s' is out of range", text);
}

static bool convert_real(const char *text, const Plain *plain, double *value, Error *error) {
    errno = 0;
    double result = strtod(plain->text, NULL);
    if (errno == ERANGE)
        return out_of_range(text, error);
    *value = result;
    return true;
}

static bool convert_integer(const char *text, const char *plain, int base, int64_t *value,
                            Error *error) {
    char *end = NULL;
    errno = 0;
    long long result = strtoll(plain, &end, base);
    if (*skip_spaces(end) != '\0')
        return not_a_number(text, error);
    if (errno == ERANGE)
        return out_of_range(text, error);
    *value = result;
    return true;
}

// 4096.0, or 4.096e3. Past 2^53 a double would round, so such forms stop there.
static bool convert_whole_real(const char *text, const Plain *plain, int64_t *value, Error *error) {
    double real = 0;
    if (!convert_real(text, plain, &real, error))
        return false;
    if (real != floor(real))
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a whole number%s", text,
                    strchr(text, ',') ? "; a list needs brackets" : "");
    if (fabs(real) >= 0x1p53)
        return out_of_range(text, error);
    *value = (int64_t)real;
    return true;
}

bool number_integer(const char *text, int64_t *value, Error *error) {
    const char *digits = skip_sign(skip_spaces(text));
    if (strncasecmp(digits, "0x", 2) == 0)
        return convert_integer(text, text, 16, value, error);
    if (digits[0] == '0' && isdigit((unsigned char)digits[1]))
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%s' could be octal, or a piece of a longer number; drop the leading zero",
                    text);
    if (is_ambiguous(digits) && digits[strspn(digits, DIGITS)] == '.')
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%s' is ambiguous; write a whole number without the point", text);
    Plain plain;
    if (!make_plain(text, DECIMAL_POINT, &plain, error))
        return false;
    if (*plain.rest != '\0')
        return not_a_number(text, error);
    if (strpbrk(plain.text, ".eE"))
        return convert_whole_real(text, &plain, value, error);
    return convert_integer(text, plain.text, 10, value, error);
}

bool number_real_marked(const char *text, DecimalMark mark, double *value, Error *error) {
    Plain plain;
    if (!make_plain(text, mark, &plain, error))
        return false;
    if (*plain.rest != '\0')
        return not_a_number(text, error);
    return convert_real(text, &plain, value, error);
}

bool number_real(const char *text, double *value, Error *error) {
    return number_real_marked(text, DECIMAL_POINT, value, error);
}

// Zero for an unknown unit.
static double unit_seconds(const char *unit) {
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {{"", 1},   {"ms", 1e-3}, {"s", 1},    {"sec", 1},
                 {"m", 60}, {"min", 60},  {"h", 3600}, {"d", 86400}};
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        if (strcasecmp(unit, UNITS[i].name) == 0)
            return UNITS[i].seconds;
    }
    return 0;
}

bool number_fraction(const char *text, double *value, Error *error) {
    size_t length = strlen(text);
    bool percent = length > 0 && text[length - 1] == '%';
    Arena scratch = {0};
    double number = 0;
    bool read = number_real(arena_copy(&scratch, text, length - percent), &number, error);
    arena_free(&scratch);
    if (!read || number < 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected a percentage such as 2%%, or a fraction such as 0.02, not '%s'",
                    text);
    if (!percent && number >= 1)
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is ambiguous; write %g%% or %g", text, number,
                    number / 100);
    *value = percent ? number / 100 : number;
    return true;
}

bool number_duration(const char *text, double *seconds, Error *error) {
    Plain plain;
    double count = 0;
    bool ok =
        make_plain(text, DECIMAL_POINT, &plain, error) && convert_real(text, &plain, &count, error);
    double result = ok ? count * unit_seconds(plain.rest) : 0;
    if (result <= 0 || !isfinite(result))
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%s' is not a positive duration, such as 500ms, 90s, 1.5m, 2h or 30d", text);
    *seconds = result;
    return true;
}

static double unit_bytes(const char *unit) {
    static const struct {
        const char *names;
        double bytes;
    } UNITS[] = {{"B", 1},        {"k kB", 1e3},   {"M MB", 1e6},   {"G GB", 1e9},  {"T TB", 1e12},
                 {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        if (text_among_any_case(unit, UNITS[i].names))
            return UNITS[i].bytes;
    }
    return *unit == '\0' ? 1 : NAN;
}

bool number_bytes(const char *text, int64_t *bytes, Error *error) {
    Plain plain;
    double count = 0;
    bool ok =
        make_plain(text, DECIMAL_POINT, &plain, error) && convert_real(text, &plain, &count, error);
    double result = ok ? count * unit_bytes(plain.rest) : NAN;
    if (!(result >= 0 && result < 0x1p53))
        return FAIL(error, STATUS_BAD_INPUT, "'%s' is not a size, such as 4096, 500MB or 1.5GiB",
                    text);
    *bytes = llround(result);
    return true;
}

bool number_within(const char *text, int64_t least, int64_t most, int64_t *value, Error *error) {
    return number_integer(text, value, error) &&
           ((*value >= least && *value <= most) ||
            FAIL(error, STATUS_BAD_INPUT, "%s is not from %" PRId64 " to %" PRId64, text, least,
                 most));
}
