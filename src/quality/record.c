/* One list of the fields serves both to write and to read, so that the two cannot disagree. */
#include "quality/record.h"

typedef struct cursor {
    hn_arena *arena;
    const hn_judge *judge;
    json_t *written; /* NULL while reading */
    const json_t *read;
    size_t at;
    bool failed;
} cursor;

/* Each of these writes the value and returns it, or returns the one that it reads. */

static uint64_t whole(cursor *c, uint64_t value)
{
    if (c->written) {
        hn_put_int(c->written, NULL, (int64_t)value);
        return value;
    }
    const json_t *item = json_array_get(c->read, c->at++);
    c->failed |= !json_is_integer(item);
    return (uint64_t)json_integer_value(item);
}

static size_t at_most(cursor *c, size_t value, size_t most)
{
    uint64_t found = whole(c, value);
    c->failed |= found > most;
    return found > most ? 0 : (size_t)found;
}

/* As its bits, since JSON has no NaN and documents round their numbers. */
static double real(cursor *c, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = whole(c, bits);
    memcpy(&value, &bits, sizeof bits);
    return value;
}

/* A name need not be UTF-8, and a document would not give it back. So it is a list of bytes. */
static const char *text(cursor *c, const char *value)
{
    size_t size =
        at_most(c, value ? strlen(value) + 1 : 0, c->written ? SIZE_MAX : json_array_size(c->read));
    char *copy = size ? hn_alloc(c->arena, size, 1) : NULL;
    for (size_t i = 0; i + 1 < size; i++)
        copy[i] = (char)whole(c, value ? (uint8_t)value[i] : 0);
    return copy;
}

#define WHOLE(field) ((field) = whole(c, (field)))
#define REAL(field) ((field) = real(c, (field)))
#define TEXT(field) ((field) = text(c, (field)))

static void visit_difference(cursor *c, hn_difference *d)
{
    TEXT(d->name), TEXT(d->mismatch);
    c->failed |= !d->name;
    d->dtype = (hn_dtype)at_most(c, d->dtype, HN_DTYPE_COUNT - 1);
    WHOLE(d->is_float), WHOLE(d->elements), WHOLE(d->equivalent);
    REAL(d->equal_share), REAL(d->max_error), REAL(d->mean_error), REAL(d->magnitude);
    REAL(d->cosine), REAL(d->norm_ratio), REAL(d->sqnr), REAL(d->top1), REAL(d->excess);
}

static void visit_comparison(cursor *c, hn_comparison *comparison)
{
    size_t count = at_most(c, comparison->output_count, c->judge->output_count);
    hn_difference *outputs = HN_ARRAY(c->arena, hn_difference, count);
    for (size_t i = 0; i < count; i++) {
        outputs[i] = c->written ? comparison->outputs[i] : outputs[i];
        visit_difference(c, &outputs[i]);
    }
    comparison->outputs = outputs;
    comparison->output_count = count;
    WHOLE(comparison->samples), WHOLE(comparison->equivalent);
    REAL(comparison->max_error), REAL(comparison->min_cosine);
}

static void visit_accuracy(cursor *c, hn_accuracy *a)
{
    const char *output = text(c, a->output);
    snprintf(a->output, sizeof a->output, "%s", output ? output : "");
    WHOLE(a->labels), WHOLE(a->top1), WHOLE(a->top5), WHOLE(a->classes), WHOLE(a->unranked);
    for (size_t i = 0; a->labels && i < HN_CLASS_SLOTS; i++) {
        a->labelled[i] = (uint32_t)whole(c, a->labelled[i]);
        a->answered[i] = (uint32_t)whole(c, a->answered[i]);
    }
}

static bool same_subject(const hn_check *a, const hn_check *b)
{
    return a->measure == b->measure && a->output == b->output && a->judged == b->judged &&
           a->columns == b->columns && a->kind == b->kind && a->stated == b->stated;
}

/* A verdict has its own copy of one of the judge's, which it may have made stricter. */
static const hn_check *visit_check(cursor *c, const hn_check *given)
{
    hn_checks all = c->judge->checks;
    size_t index = 0;
    while (given && index + 1 < all.count && !same_subject(given, &all.items[index]))
        index++;
    index = at_most(c, index, all.count - 1);
    hn_check *check = HN_COPY(c->arena, hn_check, given ? given : &all.items[index], 1);
    REAL(check->limit), WHOLE(check->enforced), WHOLE(check->backs_up);
    return check;
}

static void visit_reading(cursor *c, hn_reading *r)
{
    r->check = visit_check(c, r->check);
    REAL(r->value), REAL(r->limit), REAL(r->used), REAL(r->margin), REAL(r->unseen), REAL(r->error);
    WHOLE(r->within), WHOLE(r->answers), WHOLE(r->changed), TEXT(r->problem);
    visit_accuracy(c, &r->before);
    visit_accuracy(c, &r->after);
    if (r->check->measure != HN_MEASURE_METRIC)
        return;
    r->scores.metric = c->judge->setup.graded->metric;
    WHOLE(r->scores.model.labels), REAL(r->scores.model.value), REAL(r->scores.reference.value);
}

static void visit_verdict(cursor *c, hn_verdict *v)
{
    size_t count = at_most(c, v->reading_count, c->judge->checks.count);
    size_t worst = at_most(c, v->worst ? (size_t)(v->worst - v->readings) : count, count);
    hn_reading *readings = HN_ARRAY(c->arena, hn_reading, count);
    for (size_t i = 0; i < count; i++) {
        readings[i] = c->written ? v->readings[i] : readings[i];
        visit_reading(c, &readings[i]);
    }
    v->readings = readings;
    v->reading_count = count;
    v->worst = worst < count ? &readings[worst] : NULL;
    visit_comparison(c, &v->comparison);
    WHOLE(v->samples), WHOLE(v->within), WHOLE(v->cut_short), TEXT(v->objection);
    WHOLE(v->batches.batched), WHOLE(v->batches.padded), WHOLE(v->batches.depends);
    REAL(v->used), REAL(v->with_margin), REAL(v->error);
}

const json_t *hn_verdict_record(hn_arena *arena, const hn_judge *judge, const hn_verdict *verdict)
{
    cursor c = {arena, judge, .written = hn_put_array(hn_document_new(arena), "verdict")};
    hn_verdict copy = *verdict;
    visit_verdict(&c, &copy);
    return c.written;
}

bool hn_verdict_restore(hn_arena *arena, const hn_judge *judge, const json_t *record,
                        hn_verdict *out)
{
    if (!record)
        return false;
    cursor c = {arena, judge, .read = record};
    *out = (hn_verdict){0};
    visit_verdict(&c, out);
    return !c.failed && c.at == json_array_size(record);
}
