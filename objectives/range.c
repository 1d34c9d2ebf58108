#include "objectives/range.h"

#include "base/formats/number.h"
#include "kernels/shape.h"
#include "kernels/varlen_attention/varlen_attention.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static const Choice DISTRIBUTIONS[DISTRIBUTION_COUNT] = {
    [DISTRIBUTION_LOG] = {"log", "log-uniform log_uniform loguniform logarithmic"},
    [DISTRIBUTION_UNIFORM] = {"uniform", "linear"},
};

const Field DISTRIBUTION_FIELD = {DISTRIBUTION_KEY, DISTRIBUTIONS, DISTRIBUTION_COUNT};

// Word processors turn three dots into an ellipsis.
static const char *const DOTS[] = {"...", "..=", "..", "\u2026"};

// These may mean a difference, a slice or a range without its end. A dash or an ellipsis that was
// saved as Windows-1252 is decoded as a question mark.
static const char *const OTHER_MARKS[] = {"..<", "-", "\u2013", "\u2014", "?", ":", "~", "to"};

static const char *trimmed(Arena *arena, const char *text, size_t length) {
    while (length > 0 && text[length - 1] == ' ')
        length--;
    size_t start = strspn(text, " ");
    return start < length ? arena_copy(arena, text + start, length - start) : "";
}

// At the first of the marks that the text holds.
static bool split_at(Arena *arena, const char *text, const char *const *marks, size_t count,
                     RangeEnds *ends) {
    for (size_t i = 0; i < count; i++) {
        const char *mark = strstr(text, marks[i]);
        if (!mark)
            continue;
        const char *rest = mark + strlen(marks[i]);
        *ends = (RangeEnds){trimmed(arena, text, (size_t)(mark - text)),
                            trimmed(arena, rest, strlen(rest))};
        return true;
    }
    return false;
}

static bool is_digits(const char *text) {
    return strspn(text, DIGITS) > 0 && text[strspn(text, DIGITS "_,")] == '\0';
}

static bool refuse_fixed_size(Arena *arena, const Operation *op, const char *text, Error *error) {
    Text names = {.arena = arena};
    for (size_t i = 0; i < op->field_count; i++) {
        if (op->fields[i].varies) {
            text_separate(&names, ", ");
            text_printf(&names, "%s", op->fields[i].name);
        }
    }
    return FAIL(error, STATUS_BAD_INPUT,
                "'%s' is a range, which only a size that follows the traffic may be (%s); give "
                "each size that you use",
                text, text_string(&names));
}

bool range_split(Arena *arena, const Operation *op, const Field *field, const char *text,
                 RangeEnds *ends, Error *error) {
    *ends = (RangeEnds){0};
    if (field->choices || field->kind == FIELD_REAL)
        return true;
    RangeEnds other;
    bool is_other = split_at(arena, text, OTHER_MARKS, COUNT_OF(OTHER_MARKS), &other) &&
                    is_digits(other.low) && is_digits(other.high);
    if (!is_other && !split_at(arena, text, DOTS, COUNT_OF(DOTS), ends))
        return true;
    if (!field->varies)
        return refuse_fixed_size(arena, op, text, error);
    if (is_other)
        return FAIL(error, STATUS_BAD_INPUT,
                    "'%s' is not a size; for a range, which includes both ends, write %s..%s", text,
                    other.low, other.high);
    if (*ends->low == '\0' || *ends->high == '\0')
        return FAIL(error, STATUS_BAD_INPUT,
                    "the range '%s' lacks an end; give the smallest and the largest size, as in "
                    "1..8192",
                    text);
    if (strchr(ends->high, ':'))
        return FAIL(error, STATUS_BAD_INPUT,
                    "the range '%s' has a step; remove it to tune every size, or give each size",
                    text);
    return !split_at(arena, ends->high, DOTS, COUNT_OF(DOTS), &other) ||
           FAIL(error, STATUS_BAD_INPUT,
                "'%s' is more than one range; write a list such as [1..16, 17..256], or in a CSV "
                "file a row for each",
                text);
}

bool range_check(int64_t low, int64_t high, Error *error) {
    if (low < 1 || high < 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the range %" PRId64 "..%" PRId64 " has an end below 1; sizes start at 1", low,
                    high);
    if (low > high)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the range %" PRId64 "..%" PRId64 " is reversed, and so empty; write %" PRId64
                    "..%" PRId64,
                    low, high, high, low);
    return high <= RANGE_MAX_SIZE ||
           FAIL(error, STATUS_BAD_INPUT,
                "the range %" PRId64 "..%" PRId64
                " ends past the limit of %d; end it there, and give larger sizes one by one",
                low, high, RANGE_MAX_SIZE);
}

bool range_follows_q_len(const Field *field, const char *text) {
    return strcmp(field->name, ATTENTION.fields[ATTENTION_KV_LEN].name) == 0 &&
           strcasecmp(text, ATTENTION.fields[ATTENTION_Q_LEN].name) == 0;
}

bool range_advise(const Field *field, const char *text, Error *error) {
    if (!field->varies || (text && text[strspn(text, DIGITS "_,.- ")] == '\0'))
        return false;
    if (text && strcasecmp(text, ATTENTION.fields[ATTENTION_KV_LEN].name) == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s; for equal lengths, give q_len the sizes and write `kv_len: q_len`",
                    error->message);
    return FAIL(error, STATUS_BAD_INPUT, "%s; a range is written LOW..HIGH, as in 1..8192",
                error->message);
}

bool range_parse(const Operation *op, const Field *field, const char *text, int64_t *low,
                 int64_t *high, Error *error) {
    Arena scratch = {0};
    RangeEnds ends;
    bool ok = range_split(&scratch, op, field, text, &ends, error);
    if (ok && ends.low) {
        ok = number_integer(ends.low, low, error) && number_integer(ends.high, high, error) &&
             range_check(*low, *high, error);
    } else if (ok && range_follows_q_len(field, text)) {
        *low = *high = RANGE_AS_Q_LEN;
    } else if (ok) {
        ok = field_parse(field, text, high, error) || range_advise(field, text, error);
        *low = *high;
    }
    arena_free(&scratch);
    return ok;
}

// Whether the range is causal, and has shapes with more queries than keys as well as others.
static bool crosses_diagonal(const Operation *op, const Range *range) {
    const int64_t *from = range->box.from.field;
    const int64_t *to = range->box.to.field;
    return is_attention(op) && to[ATTENTION_CAUSAL] &&
           to[ATTENTION_Q_LEN] > from[ATTENTION_KV_LEN] &&
           from[ATTENTION_Q_LEN] <= to[ATTENTION_KV_LEN];
}

bool range_trim(const Operation *op, const Range *range, Box *part) {
    if (!range->equal_lengths && !crosses_diagonal(op, range))
        return true;
    int64_t *from = part->from.field;
    int64_t *to = part->to.field;
    if (from[ATTENTION_KV_LEN] < from[ATTENTION_Q_LEN])
        from[ATTENTION_KV_LEN] = from[ATTENTION_Q_LEN];
    if (to[ATTENTION_Q_LEN] > to[ATTENTION_KV_LEN])
        to[ATTENTION_Q_LEN] = to[ATTENTION_KV_LEN];
    if (range->equal_lengths) {
        from[ATTENTION_Q_LEN] = from[ATTENTION_KV_LEN];
        to[ATTENTION_KV_LEN] = to[ATTENTION_Q_LEN];
    }
    return from[ATTENTION_Q_LEN] <= to[ATTENTION_Q_LEN];
}

// Where a size starts on the scale over which the weight spreads evenly.
static double on_scale(const Range *range, int64_t size) {
    return range->distribution == DISTRIBUTION_UNIFORM ? (double)size : log((double)size);
}

// The share of the rectangle of the box's lengths in which the keys outnumber the queries.
static double share_past_diagonal(const Range *range, const Box *box) {
    double q_start = on_scale(range, box->from.field[ATTENTION_Q_LEN]);
    double q_end = on_scale(range, box->to.field[ATTENTION_Q_LEN] + 1);
    double kv_start = on_scale(range, box->from.field[ATTENTION_KV_LEN]);
    double kv_end = on_scale(range, box->to.field[ATTENTION_KV_LEN] + 1);
    double enters = fmin(fmax(kv_start, q_start), q_end);
    double leaves = fmin(fmax(kv_end, q_start), q_end);
    double mean_height = (kv_end - (enters + leaves) / 2) / (kv_end - kv_start);
    return (enters - q_start + (leaves - enters) * mean_height) / (q_end - q_start);
}

static double volume_of(const Operation *op, const Range *range, Box box) {
    double share = 1;
    if (range->equal_lengths)
        box.from.field[ATTENTION_KV_LEN] = box.to.field[ATTENTION_KV_LEN] = 1;
    else if (crosses_diagonal(op, range))
        share = share_past_diagonal(range, &box);
    return share * (range->distribution == DISTRIBUTION_UNIFORM ? box_count(&box)
                                                                : box_log_volume(op, &box));
}

double range_weight_in(const Operation *op, const Range *range, const Box *part) {
    double share = volume_of(op, range, *part) / volume_of(op, range, range->box);
    return fmax(range->weight * share, DBL_MIN);
}
