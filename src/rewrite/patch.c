/* A patch's names and its bookkeeping. */
#include <stdio.h>

#include "rewrite/engine.h"

hn_value *hn_refuse(hn_patch *p, const char *format, ...)
{
    hn_engine *e = hn_engine_of(p);
    if (e->explaining && !e->refused) {
        va_list arguments;
        va_start(arguments, format);
        const char *reason = hn_vformat(hn_scratch(p), format, arguments);
        va_end(arguments);
        hn_note_miss(e, SIZE_MAX, "%s", reason);
    }
    e->refused = true;
    return NULL;
}

hn_value *hn_fault(hn_engine *e, const char *problem)
{
    if (!*e->fault.message)
        hn_explain(&e->fault, "rule '%s' is faulty: %s", e->current->rule->name, problem);
    e->refused = true;
    return NULL;
}

const hn_name_binding *hn_binding_find(const hn_engine *e, const char *name)
{
    for (size_t i = e->bindings.count; i-- > 0;)
        if (hn_streq(e->bindings.items[i].name, name))
            return &e->bindings.items[i];
    return NULL;
}

/* A name that only another branch of a choice binds reads as omitted. */
hn_operand hn_operand_of(hn_engine *e, const char *name)
{
    const hn_name_binding *binding = hn_binding_find(e, name);
    if (!binding || !binding->inverse)
        return binding ? binding->operand : (hn_operand){0};
    hn_operand identity = {.is_number = true, .number = binding->inverse == HN_OP_Div};
    hn_value *inverse = hn_combine(e, binding->inverse, identity, binding->operand);
    if (inverse)
        hn_let(&e->patch, name, inverse);
    return (hn_operand){.value = inverse ? inverse : binding->operand.value};
}

hn_value *hn_bound(hn_patch *p, const char *name)
{
    return hn_operand_of(hn_engine_of(p), name).value;
}

hn_node *hn_bound_node(hn_patch *p, const char *name)
{
    const hn_value *value = hn_bound(p, name);
    return value ? value->producer : NULL;
}

void hn_let(hn_patch *p, const char *name, hn_value *value)
{
    hn_engine *e = hn_engine_of(p);
    HN_PUSH(e->arena, e->bindings, (hn_name_binding){name, .operand.value = value});
}

void hn_let_ints(hn_patch *p, const char *name, const int64_t *values, int count)
{
    hn_let(p, name, hn_new_ints(p, values, count));
}

void hn_let_number(hn_patch *p, const char *name, double number)
{
    hn_engine *e = hn_engine_of(p);
    HN_PUSH(e->arena, e->bindings,
            (hn_name_binding){name, .operand = {.is_number = true, .number = number}});
}

bool hn_can_spell(const hn_patch *p, hn_op op)
{
    const hn_graph *graph = p->root->graph;
    const hn_schema *schema = hn_graph_schema(graph, op);
    bool runtime_only =
        hn_streq(hn_op_domain(op), HN_DOMAIN_MICROSOFT) || op == HN_OP_SimplifiedLayerNormalization;
    return schema && !schema->deprecated &&
           (!runtime_only ||
            (p->target->own_operators && hn_target_has(p->target, graph, op) == HN_SUPPORT_YES));
}

bool hn_can_make(const hn_patch *p, hn_op op)
{
    return hn_can_spell(p, op) && hn_target_has(p->target, p->root->graph, op) != HN_SUPPORT_NO;
}

void hn_absorb(hn_patch *p, hn_node *node)
{
    hn_engine *e = hn_engine_of(p);
    HN_PUSH(e->arena, e->absorbed, node);
}

void hn_replace(hn_patch *p, hn_value *old, hn_value *value)
{
    hn_engine *e = hn_engine_of(p);
    if (!value || !old->producer || old->graph != p->root->graph) {
        hn_refuse(p, "'%s' is made in another graph", old->name);
        return;
    }
    HN_PUSH(e->arena, e->replacements, (hn_replacement){old, value});
    e->replaced.arena = hn_scratch(p);
    *hn_map_slot(&e->replaced, HN_KEY(old)) = value;
    if (e->absorbed.count == 0 || e->absorbed.items[e->absorbed.count - 1] != old->producer)
        hn_absorb(p, old->producer);
}

hn_value *hn_replace_outputs(hn_patch *p, hn_value *const *values)
{
    for (int i = 0; i < p->root->output_count; i++)
        if (p->root->outputs[i])
            hn_replace(p, p->root->outputs[i], values[i]);
    return p->result;
}

hn_arena *hn_scratch(hn_patch *p)
{
    hn_engine *e = hn_engine_of(p);
    if (!e->scratch)
        e->scratch = hn_arena_new();
    return e->scratch;
}

hn_map *hn_memo(hn_patch *p)
{
    return &hn_engine_of(p)->current->memo;
}

bool hn_in_order(const hn_patch *p)
{
    return !((const hn_engine *)p)->out_of_order;
}

bool hn_grow(hn_patch *p, int64_t bytes)
{
    /* About what a node with its names takes in the file. */
    const int64_t negligible = 256;
    hn_engine *e = hn_engine_of(p);
    if (bytes > negligible && bytes > e->allowance - e->growth)
        return hn_refuse(p, "it would make the file %lld bytes larger", (long long)bytes) != NULL;
    if (bytes > negligible || bytes < 0)
        e->growth += bytes;
    return true;
}

bool hn_rewrite_weight(hn_patch *p, const hn_value *weight)
{
    return weight->use_count <= 1 || hn_grow(p, (int64_t)hn_constant(weight)->size);
}
