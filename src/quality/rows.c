#include "quality/rows.h"

#include <math.h>
#include <stdlib.h>

#include "tensor/layout.h"

/* Of a column's scale, as a root mean square over the floats of a row. */
static const double tolerance = 0.15;

/* Two labels or indices that differ are farther apart than any two rows that match. */
static const double label_step = 1e3;

typedef struct member {
    const hn_judged_value *judged;
    hn_row_count *count;         /* where its result goes */
    const hn_tensor *tensors[2]; /* expected and actual */
    hn_row_matrix sides[2];
} member;

typedef struct keyed {
    double key;
    size_t row;
    bool taken;
} keyed;

typedef struct table {
    hn_arena *arena;
    HN_VEC(member) members;
    size_t width, floats;
    double *scaled[2];
    HN_VEC(size_t) matched[2];
} table;

static bool differ_only_in_rows(const hn_tensor *a, const hn_tensor *b, int axis)
{
    if (!a || !b || a->dtype != b->dtype || a->rank != b->rank || axis >= a->rank ||
        !hn_dtype_is_movable(a->dtype))
        return false;
    for (int i = 0; i < a->rank; i++) {
        if (i != axis && a->dims[i] != b->dims[i])
            return false;
    }
    return true;
}

static bool join(table *t, const hn_judged_value *judged, hn_row_count *count,
                 const hn_record *expected, const hn_record *actual)
{
    member m = {judged, count,
                .tensors = {hn_record_tensor(expected, judged->name),
                            hn_record_tensor(actual, judged->name)}};
    if (!differ_only_in_rows(m.tensors[0], m.tensors[1], judged->origin.row_axis))
        return false;
    for (int side = 0; side < 2; side++) {
        m.sides[side] = hn_selection_matrix(t->arena, m.tensors[side], &judged->origin);
        const hn_row_matrix *first = t->members.count ? &t->members.items->sides[side] : NULL;
        if (first &&
            (first->rows != m.sides[side].rows || first->examples != m.sides[side].examples))
            return false;
    }
    HN_PUSH(t->arena, t->members, m);
    t->width += m.sides[0].columns;
    t->floats += judged->origin.decided ? 0 : m.sides[0].columns;
    return true;
}

/* The scores that pass a threshold lie close together, so a column's size counts too. */
static double scale_of(const member *m, size_t column)
{
    const hn_column *known = hn_stats_column(&m->judged->stats, column, m->sides[0].columns);
    return m->judged->origin.decided ? 1 / label_step : fmax(known->spread, known->size / 4);
}

static void scale_side(table *t, int side)
{
    const double unmatchable = 1e30;
    size_t rows = t->members.items->sides[side].rows, at = 0;
    t->scaled[side] = HN_ARRAY(t->arena, double, (rows * t->width));
    for (const member *m = t->members.items; m < t->members.items + t->members.count; m++) {
        for (size_t c = 0; c < m->sides[side].columns; c++, at++) {
            double scale = scale_of(m, c);
            for (size_t row = 0; row < rows; row++) {
                double value = hn_row(&m->sides[side], row)[c] / scale;
                t->scaled[side][row * t->width + at] = isfinite(value) ? value : unmatchable;
            }
        }
    }
}

/* A projection on a vector of at most unit length: rows are at least as far apart as their keys. */
static double key_of(const table *t, int side, size_t row)
{
    const double golden = 0.6180339887;
    double key = 0;
    for (size_t c = 0; c < t->width; c++)
        key += t->scaled[side][row * t->width + c] * (0.5 + fmod(golden * (double)c, 1) / 2);
    return key / sqrt((double)t->width);
}

static double distance(const table *t, size_t expected, size_t actual)
{
    double squares = 0;
    for (size_t c = 0; c < t->width; c++)
        squares +=
            pow(t->scaled[0][expected * t->width + c] - t->scaled[1][actual * t->width + c], 2);
    return sqrt(squares);
}

static int by_key(const void *a, const void *b)
{
    const keyed *x = a, *y = b;
    return x->key != y->key ? (x->key > y->key) - (x->key < y->key)
                            : (x->row > y->row) - (x->row < y->row);
}

/* The nearest free row within the tolerance, or NULL. */
static keyed *find_partner(const table *t, keyed *sorted, size_t count, size_t row)
{
    double key = key_of(t, 0, row), reach = tolerance * sqrt(fmax(1, (double)t->floats));
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sorted[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    keyed *best = NULL;
    for (int way = 0; way < 2; way++) {
        for (size_t i = low - (size_t)way;
             i < count && reach > 0 && fabs(sorted[i].key - key) <= reach;
             i = way ? i - 1 : i + 1) {
            double apart = sorted[i].taken ? INFINITY : distance(t, row, sorted[i].row);
            best = apart < reach ? &sorted[i] : best;
            reach = fmin(reach, apart);
        }
    }
    return best;
}

static hn_row_count match(table *t)
{
    const hn_row_matrix *sides = t->members.items->sides;
    scale_side(t, 0);
    scale_side(t, 1);
    for (size_t group = 0; group < sides[0].examples && t->width; group++) {
        size_t each = sides[0].rows / sides[0].examples, count = sides[1].rows / sides[1].examples;
        keyed *sorted = HN_ARRAY(t->arena, keyed, count + 1);
        for (size_t i = 0; i < count; i++)
            sorted[i] = (keyed){key_of(t, 1, group * count + i), .row = group * count + i};
        qsort(sorted, count, sizeof *sorted, by_key);
        for (size_t row = group * each; row < (group + 1) * each; row++) {
            keyed *partner = find_partner(t, sorted, count, row);
            if (!partner)
                continue;
            partner->taken = true;
            HN_PUSH(t->arena, t->matched[0], row);
            HN_PUSH(t->arena, t->matched[1], partner->row);
        }
    }
    size_t rows = !t->width ? 0 : sides[0].rows > sides[1].rows ? sides[0].rows : sides[1].rows;
    return (hn_row_count){rows, rows - t->matched[0].count};
}

/* The matched rows, as [rows, columns]. */
static const hn_tensor *matched_rows(const table *t, const member *m, int side)
{
    const hn_tensor *source = m->tensors[side];
    int axis = m->judged->origin.row_axis;
    size_t columns = m->sides[side].columns, rows = (size_t)source->dims[axis];
    size_t run = hn_dims_count(source->dims, axis + 1, source->rank);
    hn_tensor *made = hn_tensor_new(t->arena, source->dtype, 2,
                                    (int64_t[]){(int64_t)t->matched[side].count, (int64_t)columns});
    for (size_t i = 0; i < t->matched[side].count; i++) {
        for (size_t part = 0; part * run < columns; part++)
            hn_tensor_copy(made, i * columns + part * run, source,
                           (part * rows + t->matched[side].items[i]) * run, run);
    }
    return made;
}

void hn_match_rows(hn_arena *arena, const hn_output_role *outputs, size_t count,
                   hn_record *expected, hn_record *actual, hn_row_count *counts)
{
    bool *done = HN_ARRAY(arena, bool, count);
    for (size_t first = 0; first < count; first++) {
        const hn_node *selector = outputs[first].own.origin.selector;
        if (!selector || done[first])
            continue;
        table t = {.arena = arena};
        for (size_t i = first; i < count; i++)
            if (!done[i] && outputs[i].own.origin.selector == selector)
                done[i] = join(&t, &outputs[i].own, &counts[i], expected, actual);
        if (!t.members.count) { /* the whole output counts as one row */
            const hn_tensor *a = hn_record_tensor(expected, outputs[first].own.name);
            const hn_tensor *b = hn_record_tensor(actual, outputs[first].own.name);
            counts[first] = (hn_row_count){1, !a || !b || !hn_tensor_equal(a, b)};
            continue;
        }
        hn_row_count found = match(&t);
        for (const member *m = t.members.items; m < t.members.items + t.members.count; m++) {
            *m->count = found;
            *expected = hn_record_with(arena, expected, m->judged->name, matched_rows(&t, m, 0));
            *actual = hn_record_with(arena, actual, m->judged->name, matched_rows(&t, m, 1));
        }
    }
}
