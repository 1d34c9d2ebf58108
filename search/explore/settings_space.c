#include "search/explore/settings_space.h"

#include "kernels/candidate/settings.h"

#include <assert.h>
#include <string.h>

// A value of an axis, other than its first, which sets nothing.
typedef struct {
    const char *name; // unique in the space
    Settings flags;
    const size_t *choices; // for pass_axes_candidate, with zeros for what it leaves alone; or NULL
    bool needs_newer;
    bool schedules;
} Value;

typedef struct {
    const char *name;
    LIST(Value) values;
} NamedAxis;

struct SettingsSpace {
    Space space;
    Candidate centre;
    LIST(NamedAxis) axes;
    Map places; // in those, by name
    PassAxes passes;
    const char *newer_ptxas;
    Map parents; // by their flags; empty if any may be had
};

// The axis is made if it is new. Beyond the limit it shares one of the last, whose values then
// exclude its own.
static size_t place_axis(Arena *arena, SettingsSpace *space, const char *name) {
    enum {
        SHARED_AXES = 12
    };
    size_t *place = map_get(&space->places, name, strlen(name));
    if (place)
        return *place;
    size_t count = space->places.count;
    place = NEW(arena, size_t);
    *place = count < MAX_AXES ? count : MAX_AXES - 1 - (count - MAX_AXES) % SHARED_AXES;
    map_put(&space->places, name, strlen(name), place);
    if (count < MAX_AXES)
        PUSH(arena, &space->axes, (NamedAxis){name});
    return *place;
}

static void add_value(Arena *arena, SettingsSpace *space, const char *name, Value value) {
    size_t place = place_axis(arena, space, name);
    assert(space->axes.items); // it has that place
    NamedAxis *axis = &space->axes.items[place];
    for (size_t i = 0; i < axis->values.count; i++) {
        if (strcmp(axis->values.items[i].name, value.name) == 0)
            return;
    }
    PUSH(arena, &axis->values, value);
}

// Fixed sizes differ from shape to shape, and are the same choice on all.
static void add_flag(Arena *arena, SettingsSpace *space, Setting flag) {
    bool sizes = setting_kind(flag.name) == SETTING_FIXED_SIZES;
    Value value = {sizes ? flag.name : arena_printf(arena, "%s=%s", flag.name, flag.value)};
    PUSH(arena, &value.flags, flag);
    add_value(arena, space, flag.name, value);
}

static void add_flags(Arena *arena, SettingsSpace *space, const FlagAxes *axes, bool options) {
    for (size_t i = 0; i < axes->count; i++) {
        const FlagAxis *axis = &axes->items[i];
        if ((setting_kind(axis->name) == SETTING_OPTION) != options)
            continue;
        for (size_t j = 0; j < axis->values.count; j++)
            add_flag(arena, space, (Setting){axis->name, axis->values.items[j]});
    }
}

static bool has_term(const PassAxes *passes, const Setting *term) {
    for (size_t i = 0; i < passes->axes.count; i++) {
        const Settings *values = &passes->axes.items[i].values;
        for (size_t j = 0; j < values->count; j++) {
            if (strcmp(values->items[j].name, term->name) == 0 &&
                strcmp(values->items[j].value, term->value) == 0)
                return true;
        }
    }
    return false;
}

static size_t count_terms(const PassAxes *passes) {
    size_t count = 0;
    for (size_t i = 0; i < passes->axes.count; i++)
        count += passes->axes.items[i].values.count;
    return count;
}

// A kernel may have dozens of integers, which gain only together. So they share one axis, on which
// each is as well known as it can be, or else as little.
static void add_integers(Arena *arena, SettingsSpace *space) {
    size_t count = space->passes.axes.count;
    size_t *most = NEW_ARRAY(arena, size_t, count);
    size_t *least = NEW_ARRAY(arena, size_t, count);
    for (size_t i = 0; i < count; i++) {
        const PassAxis *axis = &space->passes.axes.items[i];
        most[i] = axis->integer ? 1 : 0;
        least[i] = axis->integer ? axis->values.count : 0;
    }
    add_value(arena, space, "integers", (Value){"constant integers", .choices = most});
    if (memcmp(most, least, count * sizeof *most) != 0)
        add_value(arena, space, "integers", (Value){"integers as multiples", .choices = least});
}

static void add_passes(Arena *arena, SettingsSpace *space, const PassOffers *offers) {
    bool wider = offers->ptxas && count_terms(&offers->newer) > count_terms(&offers->own);
    space->passes = wider ? offers->newer : offers->own;
    space->newer_ptxas = offers->ptxas;
    bool has_integers = false;
    for (size_t i = 0; i < space->passes.axes.count; i++) {
        const PassAxis *axis = &space->passes.axes.items[i];
        if (axis->integer && !has_integers)
            add_integers(arena, space);
        has_integers |= axis->integer;
        for (size_t j = 0; j < axis->values.count && !axis->integer; j++) {
            const Setting *term = &axis->values.items[j];
            size_t *choices = NEW_ARRAY(arena, size_t, space->passes.axes.count);
            choices[i] = j + 1;
            add_value(arena, space, axis->name,
                      (Value){arena_printf(arena, "%s=%s", term->name, term->value),
                              .choices = choices,
                              .needs_newer = wider && !has_term(&offers->own, term),
                              .schedules = axis->schedules});
        }
    }
}

static bool allows(void *context, const Point *point) {
    const SettingsSpace *space = context;
    if (space->parents.count == 0)
        return true;
    Arena scratch = {0};
    Candidate parent = settings_space_candidate(&scratch, space, point);
    parent = candidate_parent(&scratch, &parent);
    const char *flags = candidate_flags_text(&scratch, &parent);
    bool known = map_get(&space->parents, flags, strlen(flags) + 1) != NULL;
    arena_free(&scratch);
    return known;
}

static void number_axes(Arena *arena, SettingsSpace *space) {
    Axis *axes = NEW_ARRAY(arena, Axis, space->axes.count);
    for (size_t i = 0; i < space->axes.count; i++) {
        size_t count = space->axes.items[i].values.count + 1;
        int64_t *numbers = NEW_ARRAY(arena, int64_t, count);
        for (size_t j = 0; j < count; j++)
            numbers[j] = (int64_t)j;
        axes[i] = (Axis){space->axes.items[i].name, numbers, count};
    }
    space->space =
        (Space){axes, space->axes.count, .allows = allows, .context = space, .centred = true};
}

// The axes come in the order of what they usually gain.
const SettingsSpace *settings_space_create(Arena *arena, const Candidate *centre,
                                           const BuildAxes *axes, const PassOffers *passes,
                                           const Candidates *parents) {
    SettingsSpace *space = NEW(arena, SettingsSpace);
    *space = (SettingsSpace){.centre = *centre, .places.arena = arena, .parents.arena = arena};
    for (size_t i = 0; i < axes->compilers.count; i++) {
        Candidate other = {.flags = axes->compilers.items[i]};
        add_value(arena, space, "compiler",
                  (Value){candidate_flags_text(arena, &other), other.flags});
    }
    add_flags(arena, space, &axes->flags, false);
    add_passes(arena, space, passes);
    add_flags(arena, space, &axes->flags, true);
    for (size_t i = 0; parents && i < parents->count; i++) {
        const char *flags = candidate_flags_text(arena, &parents->items[i]);
        map_put(&space->parents, flags, strlen(flags) + 1, space);
    }
    number_axes(arena, space);
    return space;
}

const SettingsSpace *settings_space_of(Arena *arena, const Candidate *centre,
                                       const Candidates *candidates) {
    SettingsSpace *space = NEW(arena, SettingsSpace);
    *space = (SettingsSpace){.centre = *centre, .places.arena = arena, .parents.arena = arena};
    for (size_t i = 0; i < candidates->count; i++) {
        const Settings *flags = &candidates->items[i].flags;
        for (size_t j = 0; j < flags->count; j++)
            add_flag(arena, space, flags->items[j]);
    }
    number_axes(arena, space);
    Point *points = NEW_ARRAY(arena, Point, candidates->count + 1);
    size_t count = 1; // the centre
    for (size_t i = 0; i < candidates->count; i++)
        count += settings_space_point(space, &candidates->items[i], &points[count]);
    space->space.listed = points;
    space->space.listed_count = count;
    return space;
}

const Space *settings_space_get(const SettingsSpace *space) {
    return &space->space;
}

// NULL for index 0.
static const Value *value_at(const SettingsSpace *space, const Point *point, size_t axis) {
    size_t index = point->index[axis];
    return index > 0 ? &space->axes.items[axis].values.items[index - 1] : NULL;
}

Candidate settings_space_candidate(Arena *arena, const SettingsSpace *space, const Point *point) {
    Candidate parent = space->centre;
    size_t *choices = NEW_ARRAY(arena, size_t, space->passes.axes.count);
    bool needs_newer = false;
    for (size_t i = 0; i < space->axes.count; i++) {
        const Value *value = value_at(space, point, i);
        if (!value)
            continue;
        for (const Setting *flag = value->flags.items;
             flag < value->flags.items + value->flags.count; flag++)
            parent = candidate_with_flag(arena, &parent, flag->name, flag->value);
        for (size_t j = 0; value->choices && j < space->passes.axes.count; j++)
            choices[j] += value->choices[j];
        needs_newer |= value->needs_newer;
    }
    if (needs_newer)
        parent = candidate_with_flag(arena, &parent, TOOL_NAMES[TOOL_PTXAS], space->newer_ptxas);
    return space->passes.axes.count > 0
               ? pass_axes_candidate(arena, &space->passes, &parent, choices)
               : parent;
}

static bool has_value(const SettingsSpace *space, const Candidate *candidate, const size_t *choices,
                      const Value *value) {
    bool has = true;
    for (size_t i = 0; i < value->flags.count; i++)
        has &= text_same(candidate_flag(candidate, value->flags.items[i].name),
                         value->flags.items[i].value);
    for (size_t i = 0; value->choices && i < space->passes.axes.count; i++)
        has &= value->choices[i] == 0 || value->choices[i] == choices[i];
    return has;
}

bool settings_space_point(const SettingsSpace *space, const Candidate *candidate, Point *point) {
    Arena scratch = {0};
    size_t *choices = NEW_ARRAY(&scratch, size_t, space->passes.axes.count);
    bool found =
        space->passes.axes.count == 0 || pass_axes_choices(&space->passes, candidate, choices);
    *point = (Point){0};
    for (size_t i = 0; found && i < space->axes.count; i++) {
        const NamedAxis *axis = &space->axes.items[i];
        for (size_t j = 0; j < axis->values.count; j++) {
            const Value *value = &axis->values.items[j];
            const Value *held = value_at(space, point, i); // one compiler may be part of a pairing
            if (has_value(space, candidate, choices, value) &&
                (!held || held->flags.count < value->flags.count))
                point->index[i] = (uint16_t)(j + 1);
        }
    }
    Candidate given = settings_space_candidate(&scratch, space, point);
    found = found && strcmp(candidate_flags_text(&scratch, &given),
                            candidate_flags_text(&scratch, candidate)) == 0;
    arena_free(&scratch);
    return found;
}

bool settings_space_schedule(const SettingsSpace *space, size_t turn, Point *point) {
    size_t count = 0;
    for (size_t i = 0; i < space->axes.count; i++) {
        if (space->axes.items[i].values.items[0].schedules)
            point->index[i] = ++count == turn ? 0 : 1;
    }
    return count > 1 && turn <= count;
}

static bool choose_by_name(const SettingsSpace *space, const char *value, Point *point) {
    for (size_t i = 0; i < space->axes.count; i++) {
        const NamedAxis *own = &space->axes.items[i];
        for (size_t j = 0; j < own->values.count; j++) {
            if (strcmp(own->values.items[j].name, value) == 0) {
                point->index[i] = (uint16_t)(j + 1);
                return true;
            }
        }
    }
    return false;
}

bool settings_space_carry(const SettingsSpace *from, const Point *theirs, const SettingsSpace *to,
                          Point *ours) {
    bool whole = true;
    *ours = (Point){0};
    for (size_t i = 0; i < from->axes.count; i++) {
        const Value *value = value_at(from, theirs, i);
        whole &= !value || choose_by_name(to, value->name, ours);
    }
    return whole;
}
