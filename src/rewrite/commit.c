/* Checks a patch and makes it part of the graph, or takes it back. */
#include "rewrite/engine.h"

static bool has_flag(const hn_engine *e, hn_rule_flag flag)
{
    return (e->current->rule->flags & flag) != 0;
}

static void drop_if_unused(hn_value *value)
{
    if (hn_value_is_stored(value) && !value->uses && !value->is_input)
        hn_value_remove_initializer(value);
}

void hn_remove_dead(hn_engine *e, hn_node *node)
{
    hn_values orphans = {0};
    hn_arena *scratch = hn_scratch(&e->patch);
    for (;;) {
        if (node && !node->removed && !hn_node_is_used(node)) {
            hn_node_dependencies(scratch, node, &orphans);
            hn_node_remove(node);
        }
        if (orphans.count == 0)
            return;
        hn_value *value = orphans.items[--orphans.count];
        drop_if_unused(value);
        node = value->producer;
    }
}

static bool keeps_type(hn_engine *e, hn_replacement r)
{
    const hn_type *was = r.old->type, *now = r.value->type;
    bool proved = was->kind == HN_TYPE_TENSOR && now->kind == HN_TYPE_TENSOR && was->dtype &&
                  was->dtype == now->dtype && hn_shape_same(was->shape, now->shape);
    bool trusted = has_flag(e, HN_KEEPS_SHAPE) && !hn_type_contradicts(was, now) &&
                   (e->shaped_literals == 0 || proved);
    if (!proved && !trusted && e->explaining)
        hn_refuse(&e->patch, "'%s' is %s, and its replacement cannot be proved so: it is %s",
                  r.old->name, hn_type_string(hn_scratch(&e->patch), was),
                  hn_type_string(hn_scratch(&e->patch), now));
    return proved || trusted;
}

/* An output is known by its name, which the new value can take only if it is free to. */
static bool needs_identity(hn_replacement r)
{
    return r.old->output_count > 0 &&
           (r.value->is_input || r.value->output_count > 0 || r.value->graph != r.old->graph);
}

static bool is_replaced(const hn_engine *e, const hn_value *value)
{
    return hn_map_get(&e->replaced, HN_KEY(value)) != NULL;
}

/* An absorbed node that the patch itself reads is kept on purpose, with those it needs. */
static void spare(const hn_value *value, uint64_t doomed)
{
    hn_node *node = value ? value->producer : NULL;
    if (!node || node->mark != doomed)
        return;
    node->mark = 0;
    for (int i = 0; i < node->input_count; i++)
        spare(hn_input(node, i), doomed);
}

static uint64_t mark_doomed(hn_engine *e)
{
    uint64_t doomed = hn_model_tick(e->patch.model);
    for (size_t i = 0; i < e->absorbed.count; i++)
        e->absorbed.items[i]->mark = doomed;
    for (size_t i = 0; i < e->replacements.count; i++)
        spare(e->replacements.items[i].value, doomed);
    for (size_t i = 0; i < e->staged.count; i++) {
        const hn_node *node = e->staged.items[i];
        for (int k = 0; k < node->input_count; k++)
            spare(hn_input(node, k), doomed);
    }
    return doomed;
}

static bool goes_away(hn_engine *e, const hn_node *node, uint64_t doomed)
{
    hn_patch *p = &e->patch;
    if (node->graph != p->root->graph)
        return hn_refuse(p, "its %s lies outside the subgraph", node->op_type) != NULL;
    for (int i = 0; i < node->output_count; i++) {
        const hn_value *value = node->outputs[i];
        HN_EACH_USE (use, value ? value : &(hn_value){0}) {
            if (use->node && use->node->mark == doomed)
                continue;
            if (is_replaced(e, value))
                break;
            return hn_refuse(p, "'%s' is also %s%s, so its work would be done twice", value->name,
                             use->node ? "read by a " : "an output",
                             use->node ? use->node->op_type : "") != NULL;
        }
    }
    return true;
}

static bool inner_nodes_go_away(hn_engine *e, uint64_t doomed)
{
    for (size_t i = 0; i < e->absorbed.count && !has_flag(e, HN_SHARES); i++) {
        const hn_node *node = e->absorbed.items[i];
        if (node != e->patch.root && node->mark == doomed && !goes_away(e, node, doomed))
            return false;
    }
    return true;
}

bool hn_match_goes_away(hn_engine *e)
{
    return inner_nodes_go_away(e, mark_doomed(e));
}

static bool repeats_no_work(hn_engine *e)
{
    uint64_t doomed = mark_doomed(e);
    if (e->patch.root->mark != doomed)
        return hn_fault(e, "its replacement reads what it replaces") != NULL;
    return goes_away(e, e->patch.root, doomed) && inner_nodes_go_away(e, doomed);
}

/* Marks the node's nearest ancestors, over at most `edges` edges. */
static void mark_ancestors(hn_arena *scratch, const hn_node *node, size_t edges, uint64_t mark)
{
    HN_VEC(const hn_node *) queue = {0};
    HN_PUSH(scratch, queue, node);
    for (size_t next = 0; next < queue.count; next++) {
        node = queue.items[next];
        for (int i = 0; i < node->input_count && edges > 0; i++, edges--) {
            hn_node *parent = hn_input(node, i) ? hn_input(node, i)->producer : NULL;
            if (parent && parent->mark != mark) {
                parent->mark = mark;
                HN_PUSH(scratch, queue, parent);
            }
        }
    }
}

/* Whether `r.value` is computed from the node that makes `r.old`. That node's ancestors are not,
 * and a patch mostly reads near ones, which spares it a walk through the whole graph. */
static bool makes_cycle(hn_engine *e, hn_replacement r)
{
    hn_arena *scratch = hn_scratch(&e->patch);
    const hn_node *old = r.old->producer;
    uint64_t seen = hn_model_tick(e->patch.model);
    size_t reach = e->staged.count < 64 ? 8 * e->staged.count : 512;
    mark_ancestors(scratch, old, (size_t)old->input_count + reach, seen);
    hn_values pending = {0};
    HN_PUSH(scratch, pending, r.value);
    while (pending.count > 0) {
        hn_node *node = pending.items[--pending.count]->producer;
        if (node == old)
            return true;
        if (node && node->mark != seen) {
            node->mark = seen;
            hn_node_dependencies(scratch, node, &pending);
        }
    }
    return false;
}

/* See name_for(). */
static bool passes_name_on(const hn_engine *e, const hn_node *old)
{
    for (size_t i = 0; *old->name && i < e->staged.count; i++)
        if (!e->staged.items[i]->removed && e->staged.items[i]->op == old->op)
            return true;
    return false;
}

static bool keeps_names(hn_engine *e)
{
    for (size_t i = 0; e->plan->kept_nodes.count && i < e->absorbed.count; i++) {
        const hn_node *old = e->absorbed.items[i];
        const char *name = *old->name || !hn_output(old, 0) ? old->name : hn_output(old, 0)->name;
        if (hn_map_get(&e->plan->kept_nodes, hn_bytes_of(name)) && !passes_name_on(e, old))
            return hn_refuse(&e->patch, "node '%s' is to be kept", name) != NULL;
    }
    return true;
}

/* A patch may keep an operator that was there, but not trade a sure one for a doubtful one. */
static bool suits_target(hn_engine *e, const hn_node *node)
{
    const hn_target *target = e->patch.target;
    hn_support support = hn_target_runs(target, node);
    if (support == HN_SUPPORT_YES)
        return true;
    bool doubtful_before = false;
    for (size_t i = 0; i < e->absorbed.count; i++) {
        const hn_node *old = e->absorbed.items[i];
        hn_support before = hn_target_runs(target, old);
        if (old->op == node->op && before == support && !has_flag(e, HN_EXPANDS))
            return true;
        doubtful_before |= before == HN_SUPPORT_UNKNOWN;
    }
    if (support == HN_SUPPORT_UNKNOWN &&
        (doubtful_before || !hn_support_table_of(target->provider)))
        return true;
    return hn_refuse(&e->patch, "the target %s %s",
                     support == HN_SUPPORT_NO ? "lacks" : "is not known to have",
                     node->op_type) != NULL;
}

static bool is_safe(hn_engine *e)
{
    hn_patch *p = &e->patch;
    for (size_t i = 0; i < e->replacements.count; i++) {
        hn_replacement *r = &e->replacements.items[i];
        r->value = hn_rounded(e, r->value);
        if (e->refused || !keeps_type(e, *r))
            return false;
        if (p->root->op == HN_OP_Identity && needs_identity(*r))
            return false;
        if (r->old->producer != p->root && makes_cycle(e, *r))
            return hn_refuse(p, "its inputs are computed from '%s'", r->old->name) != NULL;
    }
    for (size_t i = 0; (p->target->provider || p->target->avoided.count) && i < e->staged.count;
         i++)
        if (!e->staged.items[i]->removed && !suits_target(e, e->staged.items[i]))
            return false;
    return keeps_names(e) && repeats_no_work(e);
}

static bool feeds_replacement(const hn_engine *e, const hn_node *node)
{
    for (size_t i = 0; i < e->replacements.count; i++)
        if (e->replacements.items[i].value->producer == node)
            return true;
    return false;
}

/* Takes out the new nodes that nothing reads, such as those that were folded on the spot. */
static void prune_staged(hn_engine *e)
{
    for (bool pruned = true; pruned;) {
        pruned = false;
        for (size_t i = e->staged.count; i-- > 0;) {
            hn_node *node = e->staged.items[i];
            if (!node->removed && !hn_node_is_used(node) && !feeds_replacement(e, node)) {
                hn_node_remove(node);
                pruned = true;
            }
        }
    }
}

static void take_name(hn_value *value, hn_value *old)
{
    value->name = old->name;
    if (old->declared)
        value->declared = old->declared;
}

static void swap_in(hn_engine *e, hn_replacement r)
{
    hn_value_redirect_readers(r.old, r.value);
    if (needs_identity(r)) {
        hn_node *identity = hn_node_new(r.old->graph, e->patch.root, HN_OP_Identity, 1, 1);
        hn_node_set_input(identity, 0, r.value);
        r.value = hn_value_new(r.old->graph, "");
        hn_node_set_output(identity, 0, r.value);
        HN_PUSH(e->arena, e->staged, identity);
    }
    if (r.old->uses || !*r.value->name)
        take_name(r.value, r.old);
    while (r.old->uses)
        hn_use_set(r.old->uses, r.value);
    e->out_of_order |= r.old->producer != e->patch.root;
}

/* A node that stands in for one of its own kind keeps that one's name, for users to find it by. */
static const char *name_for(hn_engine *e, const hn_node *node)
{
    const char *root = e->patch.root->name;
    for (size_t i = 0; i < e->absorbed.count; i++) {
        hn_node *old = e->absorbed.items[i];
        if (old->removed && old->op == node->op && *old->name && old->mark != UINT64_MAX) {
            old->mark = UINT64_MAX;
            return old->name;
        }
    }
    if (!*root)
        return "";
    const char *hint = hn_format(hn_scratch(&e->patch), "%.200s_%s", root, node->op_type);
    return hn_model_fresh_name(e->patch.model, hint);
}

static void name_value(hn_engine *e, hn_value *value, const char *stem, const char *suffix)
{
    if (value && !value->removed && !*value->name)
        value->name = hn_model_fresh_name(
            e->patch.model, hn_format(hn_scratch(&e->patch), "%.200s_%s", stem, suffix));
}

static void commit(hn_engine *e)
{
    hn_patch *p = &e->patch;
    for (size_t i = 0; i < e->replacements.count; i++)
        swap_in(e, e->replacements.items[i]);
    const hn_node *first = p->root;
    uint64_t fresh = hn_model_tick(p->model);
    for (size_t i = 0; i < e->staged.count; i++)
        e->staged.items[i]->mark = fresh;
    while (first->prev && first->prev->mark == fresh)
        first = first->prev;
    e->resume = first == p->root ? NULL : (hn_node *)first;

    for (size_t i = 0; i < e->replacements.count; i++)
        hn_remove_dead(e, e->replacements.items[i].old->producer);
    for (size_t i = 0; i < e->staged.count; i++) {
        hn_node *node = e->staged.items[i];
        if (node->removed)
            continue;
        if (!*node->name)
            node->name = name_for(e, node);
        for (int k = 0; k < node->output_count; k++)
            name_value(e, node->outputs[k], p->result->name, node->op_type);
        if (*node->domain && !hn_graph_opset(node->graph, node->domain))
            hn_model_import(p->model, node->domain, 1);
    }
    for (size_t i = 0; i < e->constants.count; i++) {
        hn_staged_constant constant = e->constants.items[i];
        drop_if_unused(constant.value);
        name_value(e, constant.value, constant.hint ? constant.hint : p->result->name, "const");
    }
    e->allowance -= e->growth;
}

static void discard(hn_engine *e)
{
    for (size_t i = e->staged.count; i-- > 0;)
        if (!e->staged.items[i]->removed)
            hn_node_remove(e->staged.items[i]);
    for (size_t i = 0; i < e->constants.count; i++)
        drop_if_unused(e->constants.items[i].value);
}

bool hn_try_patch(hn_engine *e)
{
    hn_patch *p = &e->patch;
    const hn_rule *rule = e->current->rule;
    if (has_flag(e, HN_EXPANDS) && hn_target_runs(p->target, p->root) != HN_SUPPORT_NO)
        return false;
    size_t bound = e->bindings.count, absorbed = e->absorbed.count;
    hn_value *value = NULL;
    if (!rule->when || hn_holds(p, rule->when))
        value = rule->build ? rule->build(p) : hn_emit(p, rule->to);
    bool accepted = value && !e->refused;
    if (accepted) {
        if (!is_replaced(e, p->result))
            hn_replace(p, p->result, value);
        prune_staged(e);
        accepted = is_safe(e) && !e->explaining && hn_journal_admit(e->journal, rule, p->result);
    }
    if (accepted)
        commit(e);
    else
        discard(e);

    e->bindings.count = bound;
    e->absorbed.count = absorbed;
    e->staged.count = e->constants.count = e->replacements.count = 0;
    e->replaced = (hn_map){0};
    e->refused = false;
    e->growth = 0;
    hn_arena_free(e->scratch);
    e->scratch = NULL;
    return accepted;
}
