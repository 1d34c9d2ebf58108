// Wall time for budgets and time limits.
#pragma once

// Seconds on a clock that never goes back.
double clock_now(void);

// Returns early if a signal is handled.
void clock_sleep(double seconds);
