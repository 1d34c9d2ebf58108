// Numbers as people type them. Errors are STATUS_BAD_INPUT and quote the text, without a place.
#pragma once

#include "base/error.h"

#include <stdint.h>

// 4096, -3, 0x1000, 4_096, "4,096", 4096.0. Refuses what is ambiguous, such as 4.096 or 010.
bool number_integer(const char *text, int64_t *value, Error *error);

// The same, from `least` to `most`.
bool number_within(const char *text, int64_t least, int64_t most, int64_t *value, Error *error);

// What separates the fraction. It only matters for numbers such as 1,500 and 1.500, which are
// refused while it is unknown.
typedef enum {
    DECIMAL_UNKNOWN = 0,
    DECIMAL_POINT = '.',
    DECIMAL_COMMA = ',',
} DecimalMark;

// A finite number: 0.5, 1e-3, "3,200", "1,234.5", "0,5". number_real assumes DECIMAL_POINT.
bool number_real(const char *text, double *value, Error *error);
bool number_real_marked(const char *text, DecimalMark mark, double *value, Error *error);

// The mark that this number alone proves: DECIMAL_COMMA for "0,5" and "1.000.000".
DecimalMark number_decimal_mark(const char *text);

// 2% or 0.02, and not negative. A bare number from 1 on is ambiguous.
bool number_fraction(const char *text, double *value, Error *error);

// A positive duration in seconds: 90, 90s, 500ms, 1.5m, 2h, 30d.
bool number_duration(const char *text, double *seconds, Error *error);

// A size in bytes, from 0 to below 2^53: 4096, 500MB, 2G, 1.5GiB.
bool number_bytes(const char *text, int64_t *bytes, Error *error);
