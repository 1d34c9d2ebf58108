#include "search/table/rows.h"

#include "search/table/span.h"

enum {
    MOST_ROWS = 24 // of one band
};

struct BandRows {
    Band band;
    Span spans[MOST_ROWS]; // in ascending order
    size_t count;
};

static bool has_dropout(const Contenders *contenders) {
    for (size_t i = 0; i < contenders->count; i++) {
        if (contenders->items[i]->winner->tuned_only)
            return true;
    }
    return false;
}

// The winner from below races whatever is predicted, since a cost may know nothing of tiles.
bool rows_open(Search *search, const Showings *showings, ShapeSearch *anchor, BandRows **rows,
               Error *error) {
    BandRows *made = *rows = NEW(search->arena, BandRows);
    Band *band = &made->band;
    *band = (Band){search, anchor, prospects_list(search, showings, anchor)};
    Contenders contenders;
    do {
        Box box = entry_box(anchor->entry);
        band->mainstay = prospects_mainstay(search, band->prospects, &box);
        if (!band->mainstay)
            return true;
        contenders = (Contenders){{band->mainstay}, 1};
        contenders_add(&contenders, prospects_nearest_winner(search, band->prospects, &box.from));
        made->spans[0] = (Span){0};
        if (!span_make(band, &contenders, &box, &made->spans[0], error))
            return false;
        made->count = made->spans[0].choice != NULL;
    } while (made->count == 0 && has_dropout(&contenders) && !search_stopped(search));
    return true;
}

size_t rows_count(const BandRows *rows) {
    return rows->count;
}

// The count of spans if none is to be cut.
static size_t worthiest(const BandRows *rows) {
    size_t best = rows->count;
    for (size_t i = 0; i < rows->count && rows->count < MOST_ROWS; i++) {
        const Span *span = &rows->spans[i];
        if (span->worth >= 0 && (best == rows->count || span->worth > rows->spans[best].worth))
            best = i;
    }
    return best;
}

double rows_worth(const BandRows *rows) {
    size_t place = worthiest(rows);
    return place < rows->count ? rows->spans[place].worth : -1;
}

bool rows_cut(Search *search, BandRows *rows, Error *error) {
    size_t place = worthiest(rows);
    Span *span = &rows->spans[place];
    span->worth = -1;
    if (!span_choose(&rows->band, span, error))
        return false;
    Box boxes[] = {span_box(span), span_box(span)};
    boxes[0].to.field[span->cut.field] = span->cut.last;
    boxes[1].from.field[span->cut.field] = span->cut.last + 1;
    Span halves[] = {*span, *span};
    const Contenders contenders = {{span->choice}, 1};
    for (size_t i = 0; i < COUNT_OF(boxes); i++) {
        if (!span->choice || !contender_fit(search, span->choice, &boxes[i]))
            return true;
        if (!span_make(&rows->band, &contenders, &boxes[i], &halves[i], error))
            return false;
        if (!halves[i].choice)
            return true;
    }
    for (size_t i = rows->count++; i > place + 1; i--)
        rows->spans[i] = rows->spans[i - 1];
    span[0] = halves[0];
    span[1] = halves[1];
    return true;
}

// A row on whose corners only wrong code was raced is probed again.
bool rows_settle(Search *search, BandRows *rows, Error *error) {
    for (Span *span = rows->spans; span < rows->spans + rows->count; span++) {
        if (!span_choose(&rows->band, span, error))
            return false;
        Box box = span_box(span);
        Contender *other =
            span_is_served(span) ? NULL : prospects_mainstay(search, rows->band.prospects, &box);
        if (!other || search_stopped(search))
            continue;
        *span = (Span){0};
        if (!span_make(&rows->band, &(Contenders){{other}, 1}, &box, span, error))
            return false;
    }
    return true;
}

bool rows_write(Search *search, const BandRows *rows) {
    ShapeSearch *anchor = rows->band.anchor;
    for (const Span *span = rows->spans; span < rows->spans + rows->count; span++) {
        if (!span_is_served(span))
            continue;
        PUSH(search->arena, &anchor->table.rows,
             (TableRow){span_box(span), anchor->serving.count, span_wins(span),
                        *probed_report(span->from, span->choice),
                        *probed_report(span->to, span->choice)});
        PUSH(search->arena, &anchor->serving, span->choice->winner);
    }
    anchor->table.made = true;
    return rows->count > 0 && anchor->table.rows.count == rows->count;
}
