// Numbers as people type them. Errors are STATUS_BAD_INPUT and quote the text, without a place.
#pragma once

#include "base/error.h"

#include <stdint.h>

// 4096, -3, 0x1000, 4_096, "4,096", 4096.0. Refuses what is ambiguous, such as 4.096 or 010.
bool number_integer(const char *text, int64_t *value, Error *error);

// A finite number.
bool number_real(const char *text, double *value, Error *error);

// A positive duration in seconds: 90, 90s, 500ms, 1.5m, 2h, 30d.
bool number_duration(const char *text, double *seconds, Error *error);
