// Times of day with their dates, as traces write them.
#pragma once

#include <stdbool.h>

// Seconds since 1970 for "2024-05-31 18:15:46.68", with or without a zone. The year must be first,
// since 01/02/2024 has two readings.
bool date_time_parse(const char *text, double *seconds);
