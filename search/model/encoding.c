#include "search/model/encoding.h"

static const float RANK_WEIGHT = 1;
static const float POWER_WEIGHT = 0.5F;
static const float IDENTITY_WEIGHT = 0.15F;

// The usual weights are those above, times this over the number of axes.
static const float TOTAL_WEIGHT = 3;
static const float USUAL_SIGNAL = 1;
static const float USUAL_NOISE = 0.01F;

typedef float (*Describe)(const Axis *axis, size_t index);

static float rank(const Axis *axis, size_t index) {
    return (float)index / (float)(axis->count - 1);
}

// Hardware favours powers of two, wherever they lie among the values.
static float is_power_of_two(const Axis *axis, size_t index) {
    int64_t value = axis->values[index];
    return value >= 0 && (value & (value - 1)) == 0 ? 1 : 0;
}

// For values that name methods, or that differ from their neighbours for no visible reason.
static float identity(const Axis *axis, size_t index) {
    (void)axis;
    return (float)index;
}

// Adds the feature for each axis of at least `least_count` values on which it varies.
static void add_features(Arena *arena, Encoding *encoding, const Space *space, Describe describe,
                         size_t least_count, float weight) {
    for (size_t i = 0; i < space->axis_count; i++) {
        const Axis *axis = &space->axes[i];
        if (axis->count < least_count)
            continue;
        float *values = NEW_ARRAY(arena, float, axis->count);
        bool varies = false;
        for (size_t j = 0; j < axis->count; j++) {
            values[j] = describe(axis, j);
            varies = varies || values[j] != values[0];
        }
        if (varies) {
            encoding->usual.weights[encoding->count] = weight;
            encoding->features[encoding->count++] = (Feature){i, values};
        }
    }
}

const Encoding *encoding_create(Arena *arena, const Space *space) {
    _Static_assert(MAX_FEATURES >= 3 * MAX_AXES, "an axis has up to three features");
    Encoding *encoding = NEW(arena, Encoding);
    add_features(arena, encoding, space, rank, 2, RANK_WEIGHT);
    size_t varying_axes = encoding->count;
    add_features(arena, encoding, space, is_power_of_two, 3, POWER_WEIGHT);
    encoding->ordered_count = encoding->count;
    add_features(arena, encoding, space, identity, 3, IDENTITY_WEIGHT);
    for (size_t i = 0; i < encoding->count; i++)
        encoding->usual.weights[i] *= TOTAL_WEIGHT / (float)varying_axes;
    encoding->usual.signal = USUAL_SIGNAL;
    encoding->usual.noise = USUAL_NOISE;
    return encoding;
}

void encoding_apply(const Encoding *encoding, const Point *point, GaussianInput *input) {
    for (size_t i = 0; i < encoding->count; i++) {
        const Feature *feature = &encoding->features[i];
        input->features[i] = feature->values[point->index[feature->axis]];
    }
}
