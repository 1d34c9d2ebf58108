// A failure as a status and a message. Functions that can fail return false and fill one in.
#pragma once

#include <stdbool.h>

// The values are the program's exit codes.
typedef enum {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_STALE = 3,
    STATUS_MISSING = 4, // no GPU, or no toolkit
} Status;

// Starts as {0}. Owns its message until error_clear.
typedef struct {
    Status status;
    char *message;
} Error;

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// Replaces what the error held. The arguments may refer to the old message.
void error_set(Error *error, Status status, const char *format, ...) PRINTF_LIKE(3);

// Puts context in front of the message, keeping the status.
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2);

void error_clear(Error *error);

// `return FAIL(error, STATUS_..., "...")` sets the error and returns false.
#define FAIL(...) (error_set(__VA_ARGS__), false)
