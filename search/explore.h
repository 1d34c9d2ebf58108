// The main loop: keeps the compilers and the GPU busy with the trials that promise most.
#pragma once

#include "search/tuning.h"

// Ends when the trials are used up, the spaces are exhausted, or only the time is left that the
// steps after it need.
bool explore(Tuning *tuning, Error *error);
