/* When an output could be several things, every measure that could apply must hold. */
#include "quality/checks.h"

#include <math.h>

#include "quality/measure.h"

/* Of the limit, for a measure that only backs up a better one. */
static const double backup_factor = 2;

typedef struct chooser {
    hn_arena *arena;
    const hn_budget *budget;
    const hn_output_role *output;
    hn_checks checks;
} chooser;

static hn_check *add(chooser *c, const hn_judged_value *judged, hn_measure_id measure,
                     const bool *columns)
{
    HN_PUSH(c->arena, c->checks,
            (hn_check){measure, c->output, judged, columns, hn_measures[measure]->kind,
                       hn_measures[measure]->default_limit, .enforced = true});
    return &c->checks.items[c->checks.count - 1];
}

static void add_kind(chooser *c, const hn_judged_value *judged, hn_kind kind, const bool *columns)
{
    for (hn_measure_id id = 0; id < HN_MEASURE_COUNT; id++) {
        const hn_measure *measure = hn_measures[id];
        if (measure->kind == kind && (!measure->needs_one_number || judged->stats.one_number))
            add(c, judged, id, columns);
    }
}

/* A detector joins boxes and scores in one tensor, and a Sigmoid makes either. So each column goes
 * by its own values. False if none could be a probability. */
static bool add_squashed(chooser *c, const hn_judged_value *judged, hn_kind *kind)
{
    const hn_value_stats *stats = &judged->stats;
    size_t columns = stats->columns ? stats->columns : 1, bounded = 0, saturated = 0;
    bool *probable = HN_ARRAY(c->arena, bool, columns), *graded = HN_ARRAY(c->arena, bool, columns);
    for (size_t i = 0; i < columns; i++) {
        const hn_column *column = hn_stats_column(stats, i, columns);
        bounded += probable[i] = column->in_unit;
        saturated += column->saturated;
        graded[i] = !column->saturated;
    }
    if (!bounded)
        return false;
    *kind = saturated || stats->one_number ? HN_KIND_PROBABILITIES : HN_KIND_QUANTITY;
    add_kind(c, judged, HN_KIND_PROBABILITIES, bounded < columns ? probable : NULL);
    if (saturated < columns)
        add_kind(c, judged, HN_KIND_QUANTITY, saturated ? graded : NULL);
    else if (stats->one_number)
        add(c, judged, HN_MEASURE_RANK, NULL);
    return true;
}

/* What a layer gives without a Softmax or Sigmoid behind it may be logits, features or figures. */
static hn_kind add_unbounded(chooser *c, const hn_judged_value *judged)
{
    const double widest_logits = 50, rare = 0.1;
    const size_t most_labels = 10000; /* more are a vocabulary */
    const hn_value_stats *stats = &judged->stats;
    bool is_wide = stats->columns >= HN_WIDE_OUTPUT,
         may_be_logits = stats->columns > 1 && stats->row_spread < widest_logits;
    if (is_wide && judged->origin.normalized) {
        add_kind(c, judged, HN_KIND_EMBEDDING, NULL);
        return HN_KIND_EMBEDDING;
    }
    bool peaked = stats->top_varies && stats->peak >= fmax(0.15, 1.3 / (double)stats->columns);
    hn_kind kind = may_be_logits && (peaked || judged->is_ranked) ? HN_KIND_CLASSES
                   : is_wide                                      ? HN_KIND_EMBEDDING
                                                                  : HN_KIND_QUANTITY;
    add_kind(c, judged, kind, NULL);
    /* Few models give that many figures, so there it is only a last resort. */
    if (kind != HN_KIND_QUANTITY && !judged->is_ranked)
        add(c, judged, HN_MEASURE_QUANTITY, NULL)->limit *=
            is_wide ? backup_factor * backup_factor : backup_factor;
    if (kind == HN_KIND_CLASSES && is_wide && !judged->origin.linear)
        add_kind(c, judged, HN_KIND_EMBEDDING, NULL);
    if (kind != HN_KIND_CLASSES && may_be_logits && judged->origin.linear)
        add_kind(c, judged, HN_KIND_CLASSES, NULL);
    if (!judged->is_ranked && judged->origin.linear && stats->columns <= most_labels &&
        stats->positives > 0 && stats->positives < rare && stats->overall.size < widest_logits)
        add_kind(c, judged, HN_KIND_PROBABILITIES, NULL);
    return kind;
}

static hn_kind add_numbers(chooser *c, const hn_judged_value *judged)
{
    hn_kind kind = HN_KIND_CLASSES;
    if (judged->stats.sums_to_one || judged->stats.is_log)
        add_kind(c, judged, kind, NULL);
    else if (!judged->origin.squashed || !add_squashed(c, judged, &kind))
        kind = add_unbounded(c, judged);
    return kind;
}

static hn_kind add_output(chooser *c, const hn_output_role *output)
{
    const hn_judged_value *own = &output->own;
    hn_kind kind = output->kind;
    size_t first = c->checks.count;
    if (output->stated) {
        add_kind(c, own, kind, NULL);
    } else if (hn_is_decision(&own->origin)) {
        add_kind(c, own, kind = HN_KIND_DECISION, NULL);
        if (own->origin.selector && !own->origin.decided && own->stats.columns >= HN_WIDE_OUTPUT)
            add_numbers(c, own);
        else if (own->origin.selector && !own->origin.decided)
            add(c, own, HN_MEASURE_QUANTITY, NULL)->limit *= backup_factor;
    } else {
        kind = add_numbers(c, own);
    }
    for (size_t i = 0; i < output->feeders.count; i++)
        add_numbers(c, output->feeders.items[i]);
    if (kind == HN_KIND_DECISION && output->feeders.count) {
        c->checks.items[first].backs_up = true;
        c->checks.items[first].limit *= backup_factor;
    }
    return kind;
}

static bool overlap(const hn_check *a, const hn_check *b)
{
    if (a->judged != b->judged || a->measure == HN_MEASURE_CHANGED)
        return a->measure == HN_MEASURE_CHANGED;
    bool covers = true;
    for (size_t i = 0; a->columns && i < a->judged->stats.columns; i++)
        covers &= a->columns[i] || (b->columns && !b->columns[i]);
    return covers;
}

/* No other measure sees a missing row, so this limit stays, and grows with the allowed error. */
static void widen(hn_check *changed, const hn_check *stated)
{
    const hn_measure *measure = hn_measures[stated->measure];
    double wider = stated->limit / measure->default_limit;
    double usual = hn_measure_changed.default_limit * (changed->backs_up ? backup_factor : 1);
    changed->limit = fmax(changed->limit, usual * (measure->is_amplitude ? wider : sqrt(wider)));
}

/* A stated limit takes the place of the defaults that would judge the same numbers. */
static void apply_stated(chooser *c, size_t first)
{
    const hn_budget *budget = c->budget;
    hn_check own = c->checks.items[first];
    if (budget->stated[HN_MEASURE_CHANGED] && c->output->kind <= HN_KIND_PROBABILITIES)
        add(c, own.judged, HN_MEASURE_CHANGED, own.columns)->kind = own.kind;
    hn_check *begin = c->checks.items + first, *end = c->checks.items + c->checks.count;
    for (hn_check *check = begin; check < end; check++) {
        check->stated = budget->stated[check->measure];
        check->enforced = check->stated || !hn_budget_replaces_default(budget);
        if (check->stated) {
            check->limit = budget->limits[check->measure];
            check->backs_up = false;
        }
    }
    for (const hn_check *stated = begin; stated < end; stated++) {
        for (hn_check *other = begin; stated->stated && other < end; other++) {
            bool stands_in = !c->output->own.stats.informative && other->judged != stated->judged;
            if (other->measure == HN_MEASURE_CHANGED && !other->stated)
                widen(other, stated);
            else
                other->enforced &= other->stated || stands_in || !overlap(stated, other);
        }
    }
}

/* A cosine sees only the rows that both models select, so the others are counted beside it. */
static void guard_selection(const chooser *c, hn_check *changed, bool has_floats)
{
    if (!c->budget->stated[HN_MEASURE_COSINE] || changed->enforced)
        return;
    double allowed = 1 - c->budget->limits[HN_MEASURE_COSINE];
    changed->enforced = true;
    changed->backs_up = has_floats;
    changed->limit = has_floats ? fmax(changed->limit, sqrt(2 * allowed)) : allowed;
}

static bool selects_floats(const hn_output_role *outputs, size_t count, const hn_node *selector)
{
    for (size_t i = 0; i < count; i++) {
        if (outputs[i].own.origin.selector == selector && !outputs[i].own.origin.decided)
            return true;
    }
    return false;
}

static hone_status refuse_unused_limits(const chooser *c, const hn_output_role *outputs,
                                        hone_error *err)
{
    for (hn_measure_id m = 0; m < HN_MEASURE_COUNT; m++) {
        const hn_measure *measure = hn_measures[m];
        bool used = !c->budget->stated[m] || measure->kind == HN_WHOLE_MODEL;
        for (size_t i = 0; i < c->checks.count; i++)
            used |= c->checks.items[i].measure == m;
        if (used)
            continue;
        const char *name = outputs->own.name;
        if (measure->needs_one_number)
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "--%s needs an output with one number for each example", measure->flag);
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "--%s has no output to judge, since '%s' is of the kind %s; drop it, or "
                       "state the kind with --output-kind %s=%s",
                       measure->flag, name, hn_kind_names[outputs->kind], name,
                       hn_kind_names[measure->kind]);
    }
    return HONE_OK;
}

hone_status hn_choose_checks(hn_arena *arena, hn_output_role *outputs, size_t count,
                             const hn_budget *budget, hn_measure_id by_labels, hn_checks *out,
                             hone_error *err)
{
    chooser c = {arena, .budget = budget};
    for (hn_measure_id m = 0; m < HN_MEASURE_COUNT; m++) {
        bool is_stated = budget->stated[m];
        if (hn_measures[m]->kind == HN_WHOLE_MODEL &&
            (is_stated || (m == HN_MEASURE_ACCURACY && by_labels != HN_MEASURE_COUNT)))
            HN_PUSH(arena, c.checks,
                    (hn_check){
                        m == HN_MEASURE_ACCURACY && by_labels == HN_MEASURE_METRIC ? by_labels : m,
                        .limit = is_stated ? budget->limits[m] : NAN, .enforced = is_stated,
                        .stated = is_stated});
    }
    for (hn_output_role *output = outputs; output < outputs + count; output++) {
        if (output->kind == HN_KIND_STATE)
            continue;
        size_t first = c.checks.count;
        c.output = output;
        output->kind = add_output(&c, output);
        apply_stated(&c, first);
        const hn_node *selector = output->own.origin.selector;
        if (selector && output->kind == HN_KIND_DECISION)
            guard_selection(&c, &c.checks.items[first], selects_floats(outputs, count, selector));
    }
    for (hn_check *check = c.checks.items;
         budget->share > 0 && check < c.checks.items + c.checks.count; check++)
        if (check->output)
            check->limit *=
                hn_measures[check->measure]->is_amplitude ? sqrt(budget->share) : budget->share;
    *out = c.checks;
    return count ? refuse_unused_limits(&c, outputs, err) : HONE_OK;
}
