/* Sweeps the graph in order, phase by phase, until a sweep changes nothing.
 *
 * A change is looked at again at once, from its first new node, and its effects flow forward
 * within the same sweep; so a few sweeps settle a graph of any size. */
#include "infer/infer.h"
#include "ir/check.h"
#include "rewrite/engine.h"

enum { RELEASE_EVERY = 16 << 20 };

typedef HN_VEC(hn_loaded_rule *) rule_list;

/* A pattern that matched in full, and whose replacement was refused. */
typedef struct {
    const hn_rule *rule;
    const hn_value *result;
} whole_miss;

typedef struct {
    hn_engine engine;
    hn_loaded_rule *rules;
    rule_list *by_op[HN_OP_COUNT]; /* filled as operators are met */
    hn_phase phase;
    bool probing; /* until it changes something, a phase need try only the rules that it adds */
    size_t changes_before, most_changes;
    const hn_node *after_partial_miss; /* the reader of the last miss, if that was partial */
    whole_miss whole_miss;             /* the last one */
} driver;

static const rule_list *rules_for(driver *d, hn_op op)
{
    hn_engine *e = &d->engine;
    if (!d->by_op[op]) {
        rule_list *list = d->by_op[op] = HN_NEW(e->arena, rule_list);
        for (size_t i = 0; i < e->plan->rules.count; i++)
            if (hn_term_may_start_at(d->rules[i].pattern, op))
                HN_PUSH(e->arena, *list, &d->rules[i]);
    }
    return d->by_op[op];
}

static hn_value *first_output(const hn_node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return node->outputs[i];
    return NULL;
}

/* Whether another rule was just refused what the node reads, which is then the thing to mend. */
static bool follows_whole_miss(const driver *d, const hn_node *node, const hn_rule *rule)
{
    for (int i = 0; d->whole_miss.rule && d->whole_miss.rule != rule && i < node->input_count; i++)
        if (hn_input(node, i) == d->whole_miss.result)
            return true;
    return false;
}

/* Of the rules that missed at one node, the one that got furthest speaks, if it got far. */
static void explain_node(driver *d, hn_node *node, const rule_list *rules)
{
    hn_engine *e = &d->engine;
    const hn_rule *closest = NULL;
    hone_error reason = {{0}};
    size_t best = 0;
    for (size_t i = 0; i < rules->count; i++) {
        e->current = rules->items[i];
        if (e->current->rule->capability != e->plan->explained)
            continue;
        e->closest = 0;
        hn_match_and_apply(e);
        if (e->closest > best) {
            best = e->closest;
            closest = e->current->rule;
            reason = e->reason;
        }
    }
    hn_arena *arena = e->journal->arena;
    if (!closest || follows_whole_miss(d, node, closest))
        return;
    if (best == SIZE_MAX)
        d->whole_miss = (whole_miss){closest, e->patch.result};
    /* A whole match that was refused says more than the partial one that it goes on from. */
    if (best == SIZE_MAX && d->after_partial_miss == node)
        e->plan->misses->count--;
    d->after_partial_miss = best < SIZE_MAX ? hn_sole_reader(e->patch.result) : NULL;
    HN_PUSH(arena, *e->plan->misses,
            (hn_miss){closest, hn_node_label(arena, node), hn_strdup(arena, reason.message)});
}

static bool apply_a_rule(driver *d, hn_node *node)
{
    hn_engine *e = &d->engine;
    const rule_list *rules = rules_for(d, node->op);
    e->patch.root = node;
    e->patch.result = first_output(node);
    if (e->explaining) {
        explain_node(d, node, rules);
        return false;
    }
    for (size_t i = 0; i < rules->count; i++) {
        e->current = rules->items[i];
        hn_phase phase = e->current->rule->phase;
        if ((d->probing ? phase == d->phase : phase <= d->phase) && hn_match_and_apply(e))
            return true;
    }
    return false;
}

static bool remove_if_dead(hn_engine *e, hn_node *node)
{
    const hn_rule *rule = e->plan->dead_code;
    if (!rule || e->explaining || hn_node_is_used(node) ||
        !hn_journal_admit(e->journal, rule, first_output(node)))
        return false;
    hn_remove_dead(e, node);
    hn_arena_free(e->scratch);
    e->scratch = NULL;
    return true;
}

static bool must_stop(const driver *d)
{
    return *d->engine.fault.message || d->engine.journal->changes.count > d->most_changes;
}

static bool has_changed(const driver *d)
{
    return d->engine.journal->changes.count > d->changes_before;
}

static void sweep_graph(driver *d, hn_graph *graph);

/* Returns the node to look at next. */
static hn_node *visit(driver *d, hn_node *node)
{
    hn_engine *e = &d->engine;
    /* A node without outputs can only be there for its side effects. */
    if (node->removed || !first_output(node) || remove_if_dead(e, node))
        return node->next;
    if (hn_infer_node(node, NULL) != HONE_OK && !node->subgraphs) {
        node->op = HN_OP_UNKNOWN; /* rules may then rely on whatever inference checks */
        node->schema = NULL;
    }
    for (hn_graph *inner = node->subgraphs; inner; inner = inner->sibling)
        sweep_graph(d, inner);
    if (!apply_a_rule(d, node))
        return node->next;
    if (e->buffered_bytes > RELEASE_EVERY)
        hn_release_buffers(e);
    return e->resume ? e->resume : node->next;
}

static void sweep_graph(driver *d, hn_graph *graph)
{
    for (hn_node *node = graph->first; node && !must_stop(d) && !(d->probing && has_changed(d));)
        node = visit(d, node);
}

static hone_status sweep(driver *d, hone_error *err)
{
    hn_engine *e = &d->engine;
    hn_cancel_point(e->plan->logger);
    hn_arena *memos = hn_arena_new();
    for (size_t i = 0; i < e->plan->rules.count; i++)
        d->rules[i].memo = (hn_map){.arena = memos};
    hn_tidy_constants(e);
    sweep_graph(d, e->patch.model->graph);
    hn_arena_free(memos);

    if (*e->fault.message)
        return hn_fail(err, HONE_ERROR_INTERNAL, "%s", e->fault.message);
    if (must_stop(d)) {
        const hn_change *last = &e->journal->changes.items[e->journal->changes.count - 1];
        return hn_fail(err, HONE_ERROR_INTERNAL,
                       "the rewriting does not come to an end; rule '%s' keeps firing at '%s'",
                       last->rule->name, last->value);
    }
    if (e->out_of_order && hn_graph_sort(e->patch.model->graph, err) != HONE_OK)
        return HONE_ERROR_INTERNAL;
    e->out_of_order = false;
    return HONE_OK;
}

static bool phase_has_rules(const driver *d, hn_phase phase)
{
    for (size_t i = 0; i < d->engine.plan->rules.count; i++)
        if (d->rules[i].rule->phase == phase)
            return true;
    return phase == HN_PHASE_TIDY;
}

static hone_status run(driver *d, hone_error *err)
{
    hn_engine *e = &d->engine;
    for (size_t i = 0; i < e->plan->rules.count; i++) {
        const hn_rule *rule = d->rules[i].rule = e->plan->rules.items[i];
        if (hn_term_parse(e->arena, rule->from, &d->rules[i].pattern, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_INTERNAL, "rule '%s': %s", rule->name, hn_message(err));
    }
    (void)hn_infer_model(e->patch.model, NULL); /* the sweep sets invalid nodes aside */
    for (hn_phase phase = HN_PHASE_TIDY; phase < HN_PHASE_COUNT; phase++) {
        d->phase = phase;
        d->probing = phase != HN_PHASE_TIDY;
        for (bool changed = phase_has_rules(d, phase); changed; d->probing = false) {
            d->changes_before = e->journal->changes.count;
            HN_TRY(sweep(d, err));
            changed = has_changed(d);
        }
    }
    e->explaining = e->plan->misses != NULL;
    return e->explaining ? sweep(d, err) : HONE_OK;
}

hone_status hn_rewrite(hn_model *model, const hn_rewrite_plan *plan, hn_journal *journal,
                       hone_error *err)
{
    hn_arena *arena = hn_arena_new();
    driver *d = HN_NEW(arena, driver);
    d->engine = (hn_engine){.patch = {.model = model, .dims = model->dims, .target = &plan->target},
                            .arena = arena,
                            .plan = plan,
                            .journal = journal,
                            .expressions = {.arena = arena},
                            .known_constants = {.arena = arena},
                            .allowance = hn_growth_allowance(model)};
    d->rules = HN_ARRAY(arena, hn_loaded_rule, plan->rules.count);
    d->most_changes = journal->changes.count + 10000 + 20 * model->value_ids;
    hone_status status = run(d, err);
    hn_release_buffers(&d->engine);
    HN_EACH_NODE_DEEP (node, model->graph)
        if (node->op == HN_OP_UNKNOWN)
            hn_node_bind(node);
    hn_arena_free(arena);
    return status;
}
