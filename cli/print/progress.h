// Shows a search's progress on stderr: one live line on a terminal, a line now and then in a log.
#pragma once

#include "search/search.h"

typedef struct {
    double started;
    double budget; // seconds, or 0
    size_t trials; // the limit, or 0
    bool terminal;
    bool line_open;
    double shown_at;
    const char *activity; // that was last shown
    const char *baseline; // what a gain is over
    const char *subject;  // what is searched, if the line serves several searches; else NULL
} ProgressDisplay;

ProgressDisplay progress_display(double started, double budget, size_t trials);
Observer progress_observer(ProgressDisplay *display);

// Erases the live line.
void progress_end(ProgressDisplay *display);
