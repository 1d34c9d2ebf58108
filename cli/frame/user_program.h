// Runs the user's program with tunectl's Python package started in each of its Python processes.
#pragma once

#include "base/arena.h"

// `words` are the program and its arguments, and `settings` are NAME=VALUE for its environment. It
// keeps tunectl's streams, gets the signals that are sent to tunectl, and dies if tunectl does.
// STATUS_BAD_INPUT if it cannot be started.
bool user_program_run(Arena *arena, const Strings *words, const Strings *settings, int *wait_status,
                      Error *error);

// For a command to return last, so that tunectl ends as the program did: with its exit status, or
// at once by its signal.
bool user_program_exit(int wait_status, Error *error);
