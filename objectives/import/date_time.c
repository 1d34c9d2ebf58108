#include "objectives/import/date_time.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <time.h>

// Takes up to `most` digits, and then one of `ends` if there are any. -1 if they are not there.
static int take_number(const char **text, size_t most, const char *ends) {
    size_t digits = 0;
    int value = 0;
    for (; digits < most && isdigit((unsigned char)(*text)[digits]); digits++)
        value = 10 * value + ((*text)[digits] - '0');
    if (digits == 0 || (ends && strspn(*text + digits, ends) == 0))
        return -1;
    *text += digits + (ends != NULL);
    return value;
}

static double take_fraction(const char **text) {
    double fraction = 0;
    double unit = 1;
    if (**text != '.' && **text != ',')
        return 0;
    while (isdigit((unsigned char)*++*text)) {
        unit /= 10;
        fraction += unit * (**text - '0');
    }
    return fraction;
}

// Nothing, Z, UTC, or an offset such as +01:00.
static bool parse_zone(const char *text, int *seconds) {
    text += strspn(text, " ");
    if (*text != '+' && *text != '-')
        return *text == '\0' || strcasecmp(text, "Z") == 0 || strcasecmp(text, "UTC") == 0;
    int sign = *text++ == '-' ? -1 : 1;
    int hours = take_number(&text, 2, NULL);
    text += *text == ':';
    int minutes = *text == '\0' ? 0 : take_number(&text, 2, NULL);
    *seconds = sign * 60 * (60 * hours + minutes);
    return hours >= 0 && minutes >= 0 && *text == '\0';
}

static bool within(int value, int least, int most) {
    return value >= least && value <= most;
}

bool date_time_parse(const char *text, double *seconds) {
    struct tm time = {0};
    time.tm_year = take_number(&text, 4, "-/.") - 1900;
    time.tm_mon = take_number(&text, 2, "-/.") - 1;
    time.tm_mday = take_number(&text, 2, " Tt");
    time.tm_hour = take_number(&text, 2, ":");
    time.tm_min = take_number(&text, 2, ":");
    time.tm_sec = take_number(&text, 2, NULL);
    double fraction = take_fraction(&text);
    int offset = 0;
    if (time.tm_year < 0 || !within(time.tm_mon, 0, 11) || !within(time.tm_mday, 1, 31) ||
        !within(time.tm_hour, 0, 23) || !within(time.tm_min, 0, 59) ||
        !within(time.tm_sec, 0, 60) || !parse_zone(text, &offset))
        return false;
    *seconds = (double)(timegm(&time) - offset) + fraction;
    return true;
}
