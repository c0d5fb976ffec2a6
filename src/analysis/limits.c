#include "analysis/limits.h"

#include <inttypes.h>

#include "measure/lookup.h"
#include "rewrite/facts.h"

typedef struct {
    const hn_prepared *prepared;
    hn_arena *arena;
    const hn_node *node;
    const hn_limit *limit;
} check;

static const hn_finding met = {.support = HN_SUPPORTED};

static hn_finding broken(hn_support_reason reason, const char *detail)
{
    return (hn_finding){HN_PARTIAL, reason, .detail = detail};
}

static hn_finding undecided(hn_support_reason reason, const char *detail)
{
    return (hn_finding){HN_UNDECIDED, reason, .detail = detail};
}

static const char *range_of(const check *c)
{
    const hn_limit *l = c->limit;
    if (l->low == l->high)
        return hn_format(c->arena, "%" PRId64, l->low);
    return hn_format(c->arena, "%" PRId64 " to %" PRId64, l->low, l->high);
}

static hn_finding check_fixed(const check *c, const hn_value *value)
{
    (void)c;
    if (!value->type->shape.ranked)
        return undecided(HN_REASON_DYNAMIC_SHAPE, "it needs fixed shapes, and one is not known");
    if (hn_shape_count(value->type->shape) < 0)
        return broken(HN_REASON_DYNAMIC_SHAPE, "it needs fixed shapes");
    return met;
}

static hn_finding check_rank(const check *c, const hn_value *value)
{
    hn_shape shape = value->type->shape;
    if (!shape.ranked)
        return undecided(
            HN_REASON_RANK,
            hn_format(c->arena, "it takes rank %s, and one is not known", range_of(c)));
    if (shape.rank >= c->limit->low && shape.rank <= c->limit->high)
        return met;
    if (c->limit->unsure)
        return undecided(HN_REASON_RANK,
                         hn_format(c->arena, "the table is silent on rank %d", shape.rank));
    return broken(HN_REASON_RANK,
                  hn_format(c->arena, "it takes rank %s, not %d", range_of(c), shape.rank));
}

static hn_finding check_type(const check *c, const hn_value *value)
{
    const char *name = hn_dtype_name(value->type->dtype);
    if (!value->type->dtype ||
        hn_is_among(c->limit->words, name) == (c->limit->kind == HN_LIMIT_TYPES))
        return met;
    if (c->limit->unsure)
        return undecided(HN_REASON_TYPE, hn_format(c->arena, "the table is silent on %s", name));
    return broken(HN_REASON_TYPE, hn_format(c->arena, "it does not take %s", name));
}

/* What is broken outweighs what is undecided. */
static hn_finding worse(hn_finding a, hn_finding b)
{
    return a.support == HN_PARTIAL || (a.support == HN_UNDECIDED && b.support != HN_PARTIAL) ? a
                                                                                             : b;
}

typedef hn_finding value_check(const check *c, const hn_value *value);

static hn_finding check_first(const check *c, value_check *test)
{
    return hn_input(c->node, 0) ? test(c, hn_input(c->node, 0)) : met;
}

static hn_finding check_every(const check *c, value_check *test)
{
    hn_finding found = met;
    for (int i = 0; i < c->node->input_count; i++)
        found = hn_input(c->node, i) ? worse(found, test(c, hn_input(c->node, i))) : found;
    for (int i = 0; i < c->node->output_count; i++)
        found = hn_output(c->node, i) ? worse(found, test(c, hn_output(c->node, i))) : found;
    return found;
}

static bool is_all_zero(const hn_tensor *tensor)
{
    for (size_t i = 0; i < tensor->size; i++)
        if (tensor->data[i])
            return false;
    return true;
}

static hn_finding check_named_inputs(const check *c)
{
    for (int i = 0; i < c->node->input_count; i++) {
        const hn_value *value = hn_input(c->node, i);
        const char *name = hn_schema_input(c->node->schema, i)->name;
        if (!value || !hn_is_among(c->limit->names, name))
            continue;
        if (c->limit->kind == HN_LIMIT_ZERO) {
            if (hn_constant(value) && !is_all_zero(hn_constant(value)))
                return broken(HN_REASON_CONSTANT, hn_format(c->arena, "'%s' must be 0", name));
            continue;
        }
        value = hn_dequantizes(value->producer) ? hn_input(value->producer, 0) : value;
        if (!hn_prepared_is_constant(c->prepared, value))
            return broken(HN_REASON_CONSTANT, hn_format(c->arena, "'%s' must be constant", name));
    }
    return met;
}

static hn_finding check_attribute(const check *c, const hn_attr *attr)
{
    const hn_limit *l = c->limit;
    if (l->kind == HN_LIMIT_ABSENT)
        return broken(HN_REASON_ATTRIBUTE, hn_format(c->arena, "it takes no '%s'", attr->name));
    if (l->kind == HN_LIMIT_WORDS) {
        const char *word = hn_attr_string(c->node, attr->name);
        return hn_is_among(l->words, word)
                   ? met
                   : broken(HN_REASON_ATTRIBUTE,
                            hn_format(c->arena, "it does not take %s = %s", attr->name, word));
    }
    bool has_ints = attr->kind == HN_ATTR_INT || attr->kind == HN_ATTR_INTS;
    for (size_t i = 0; has_ints && i < attr->count; i++)
        if (attr->ints[i] < l->low || attr->ints[i] > l->high)
            return broken(HN_REASON_ATTRIBUTE,
                          hn_format(c->arena, "'%s' must be %s", attr->name, range_of(c)));
    return met;
}

static hn_finding check_attributes(const check *c)
{
    hn_finding found = met;
    for (int i = 0; i < c->node->attr_count; i++)
        if (hn_is_among(c->limit->names, c->node->attrs[i].name))
            found = worse(found, check_attribute(c, &c->node->attrs[i]));
    return found;
}

static hn_finding check_source(const check *c, const hn_value *value)
{
    if (value->producer && hn_is_among(c->limit->words, value->producer->op_type))
        return met;
    return broken(HN_REASON_OPERATOR,
                  hn_format(c->arena, "it takes this operator only after %s", c->limit->words));
}

static hn_finding check_limit(const check *c)
{
    switch (c->limit->kind) {
    case HN_LIMIT_FIXED_SHAPES:
        return check_every(c, check_fixed);
    case HN_LIMIT_FIXED_INPUT:
        return check_first(c, check_fixed);
    case HN_LIMIT_RANK:
        return check_first(c, check_rank);
    case HN_LIMIT_CONSTANT:
    case HN_LIMIT_ZERO:
        return check_named_inputs(c);
    case HN_LIMIT_ONE_OUTPUT:
        return hn_has_output_from(c->node, 1)
                   ? broken(HN_REASON_ATTRIBUTE, "it gives only the first output")
                   : met;
    case HN_LIMIT_FED_BY:
        return check_first(c, check_source);
    case HN_LIMIT_TYPES:
        return check_first(c, check_type);
    case HN_LIMIT_NO_TYPES:
        return check_every(c, check_type);
    default:
        return check_attributes(c);
    }
}

hn_finding hn_check_limits(const hn_prepared *prepared, hn_limits limits, const hn_node *node)
{
    hn_finding found = met;
    for (size_t i = 0; i < limits.count && found.support != HN_PARTIAL; i++) {
        check c = {prepared, prepared->arena, node, &limits.items[i]};
        if (!c.limit->operators || (node->schema && hn_is_among(c.limit->operators, node->op_type)))
            found = worse(found, check_limit(&c));
    }
    return found;
}

bool hn_needs_fixed_shapes(hn_provider provider)
{
    hn_limits limits = hn_limits_of(provider);
    for (size_t i = 0; i < limits.count; i++)
        if (!limits.items[i].operators && limits.items[i].kind == HN_LIMIT_FIXED_SHAPES)
            return true;
    return false;
}
