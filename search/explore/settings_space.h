// The second space: the passes, flags, switches and compilers of one setting of the parameters.
//
// It is centred (search/strategy/space.h) on the candidate that has none of them. Its values
// have names that mean the same around another centre, so that what was learnt there carries over.
#pragma once

#include "compile/build_axes.h"
#include "compile/pass_axes.h"
#include "search/strategy/space.h"

typedef struct SettingsSpace SettingsSpace;

// The passes that a centre can have.
typedef struct {
    PassAxes own;   // with its own compiler
    PassAxes newer; // with the ptxas that `ptxas` names, if that is not NULL
    const char *ptxas;
} PassOffers;

// A point with a pass that only the newer ptxas has gets that ptxas, whatever its compiler axis
// says. Unless `parents` is NULL, the space has only those candidates and their passes.
const SettingsSpace *settings_space_create(Arena *arena, const Candidate *centre,
                                           const BuildAxes *axes, const PassOffers *passes,
                                           const Candidates *parents);

// The space of just these candidates, which differ from the centre only in their flags.
const SettingsSpace *settings_space_of(Arena *arena, const Candidate *centre,
                                       const Candidates *candidates);

const Space *settings_space_get(const SettingsSpace *space);

Candidate settings_space_candidate(Arena *arena, const SettingsSpace *space, const Point *point);

// False if no point gives the candidate's flags. Its parameters are ignored.
bool settings_space_point(const SettingsSpace *space, const Candidate *candidate, Point *point);

// Adds to `point` the passes that move instructions, which may gain only together: all of them for
// turn 0, and then all but one. False once there are no more such turns.
bool settings_space_schedule(const SettingsSpace *space, size_t turn, Point *point);

// The point with the values of another space's point. False if some had to be left out.
bool settings_space_carry(const SettingsSpace *from, const Point *theirs, const SettingsSpace *to,
                          Point *ours);
