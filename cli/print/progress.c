#include "cli/print/progress.h"

#include "base/clock.h"
#include "cli/frame/output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

ProgressDisplay progress_display(double started, double budget, size_t trials) {
    const char *kind = getenv("TERM");
    bool terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    return (ProgressDisplay){
        started, budget, trials, terminal, .shown_at = started, .baseline = "default"};
}

static const char *describe(Arena *arena, const ProgressDisplay *display,
                            const Progress *progress) {
    Text line = {.arena = arena};
    text_printf(&line, "[%3.0f", clock_now() - display->started);
    if (display->budget > 0)
        text_printf(&line, "/%g", display->budget);
    text_printf(&line, " s] ");
    if (display->subject)
        text_printf(&line, "%s, ", display->subject);
    text_printf(&line, "%s: %zu", progress->activity, progress->trials);
    bool within = display->trials > 0 && progress->trials <= display->trials;
    if (within)
        text_printf(&line, "/%zu", display->trials);
    text_printf(&line, " trial%s", plural(within ? display->trials : progress->trials));
    if (display->trials > 0 && !within)
        text_printf(&line, " (%zu on top of --trials)", progress->trials - display->trials);
    text_printf(&line, ", %zu compiled", progress->compiled);
    if (progress->failed > 0)
        text_printf(&line, ", %zu failed", progress->failed);
    if (progress->awaited) // before the gain, which a narrow terminal may cut off
        text_printf(&line, ", waiting for %s", progress->awaited);
    if (progress->gain > 0)
        text_printf(&line, ", %.3fx the %s", progress->gain, display->baseline);
    return text_string(&line);
}

static int terminal_width(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static void show(void *context, const Progress *progress) {
    static const double LOG_INTERVAL = 5;
    ProgressDisplay *display = context;
    bool news = progress->activity != display->activity;
    if (!display->terminal && !news && clock_now() < display->shown_at + LOG_INTERVAL)
        return;
    Arena scratch = {0};
    const char *line = describe(&scratch, display, progress);
    if (display->terminal)
        fprintf(stderr, "\r%.*s\033[K", terminal_width() - 1, line);
    else
        fprintf(stderr, "%s\n", line);
    arena_free(&scratch);
    display->line_open = display->terminal;
    display->shown_at = clock_now();
    display->activity = progress->activity;
}

static void warn(void *context, const char *message) {
    progress_end(context);
    output_warning("%s", message);
}

Observer progress_observer(ProgressDisplay *display) {
    return (Observer){show, warn, display};
}

void progress_end(ProgressDisplay *display) {
    if (display->line_open)
        fputs("\r\033[K", stderr);
    display->line_open = false;
}
