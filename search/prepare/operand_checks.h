// Whether a manifest passes the operands that its code and its shapes call for.
#pragma once

#include "compile/job/build.h"

typedef LIST(const Shape *) ShapeRefs;

// Fails, as STATUS_BAD_INPUT without a place, if no launch gets an operand that one of the shapes
// needs, or if the code reads past a scale of one element. Warns where it may. The plan must admit
// the shapes.
bool operand_checks_run(Arena *arena, const Candidate *candidate, const Build *build,
                        const Plan *plan, const Device *device, const ShapeRefs *shapes,
                        Strings *warnings, Error *error);
