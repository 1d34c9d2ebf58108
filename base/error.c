#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void error_set(Error *error, Status status, const char *format, ...) {
    char *message = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&message, format, args) < 0)
        abort();
    va_end(args);
    free(error->message);
    *error = (Error){status, message};
}

void error_prefix(Error *error, const char *format, ...) {
    char *prefix = NULL;
    va_list args;
    va_start(args, format);
    if (vasprintf(&prefix, format, args) < 0)
        abort();
    va_end(args);
    error_set(error, error->status, "%s%s", prefix, error->message ? error->message : "");
    free(prefix);
}

void error_clear(Error *error) {
    free(error->message);
    *error = (Error){0};
}
