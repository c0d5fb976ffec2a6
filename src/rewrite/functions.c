/* Evaluates conditions, and the functions in them and in replacements. */
#include <math.h>

#include "rewrite/engine.h"
#include "rewrite/facts.h"

enum { MOST_ITEMS = 1 << 20 }; /* of a list or a constant that is made here */

static const hn_operand unknown;

static const hn_builtin builtins[] = {
#define FUNCTION(name, takes, gives, how) {name, takes, gives, __LINE__},
#include "rewrite/functions.inc"
#undef FUNCTION
};

const hn_builtin *hn_builtin_find(const char *name)
{
    for (size_t i = 0; i < HN_COUNT(builtins); i++)
        if (hn_streq(builtins[i].name, name))
            return &builtins[i];
    return NULL;
}

char hn_builtin_takes(const hn_builtin *function, int index)
{
    int count = (int)strcspn(function->takes, "+");
    return function->takes[index < count ? index : function->takes[count] ? count - 1 : count];
}

static hn_operand number_if(bool known, double number)
{
    return known ? (hn_operand){.is_number = true, .number = number} : unknown;
}

static hn_operand number(double number)
{
    return number_if(true, number);
}

/* It equals its name, and is its number in an attribute. */
static hn_operand type(hn_dtype dtype)
{
    return dtype ? (hn_operand){.is_number = true, .number = dtype, .string = hn_dtype_name(dtype)}
                 : unknown;
}

static hn_operand list(hn_shape items)
{
    return (hn_operand){.list = items};
}

static hn_operand ints(hn_patch *p, hn_ints given)
{
    hn_dim *items = HN_ARRAY(hn_scratch(p), hn_dim, given.count);
    for (int i = 0; i < given.count; i++)
        items[i] = hn_dim_const(given.items[i]);
    return list((hn_shape){true, given.count, items});
}

/* `first`, then `second`, and from there on in steps. */
static hn_operand series(hn_patch *p, int64_t count, int64_t first, int64_t second, int step)
{
    if (count < 0 || count > MOST_ITEMS)
        return unknown;
    int64_t *items = HN_ARRAY(hn_scratch(p), int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = i ? second + (int64_t)(i - 1) * step : first;
    return ints(p, (hn_ints){items, (int)count});
}

static hn_operand extreme(hn_patch *p, hn_shape list, double (*pick)(double, double))
{
    const int64_t *items = hn_fixed_dims(p, list);
    double found = NAN; /* which fmin() and fmax() pass over */
    for (int i = 0; items && i < list.rank; i++)
        found = pick(found, (double)items[i]);
    return number_if(!isnan(found), found);
}

static hn_operand shape_from(const hn_value *value, int64_t axis)
{
    int first = hn_axis_within(axis, hn_rank(value));
    return first < 0 ? unknown : list(hn_axes_between(value, first, hn_rank(value)));
}

/* A symbolic size is no number. As a list of one it can still equal another. */
static hn_operand item(hn_shape items, int64_t index)
{
    int at = hn_axis_within(index, items.rank);
    if (at >= 0 && hn_dim_is_const(items.dims[at]))
        return number((double)items.dims[at].constant);
    return at < 0 ? unknown : list((hn_shape){true, 1, items.dims + at});
}

static hn_operand input(const hn_node *node, int64_t index)
{
    int at = hn_axis_within(index, node->input_count);
    return (hn_operand){.value = at < 0 ? NULL : hn_input(node, at)};
}

/* One that this version of the operator lacks is 0, '' and the empty list at once. */
static hn_operand attribute(hn_patch *p, const hn_node *node, const char *name)
{
    const hn_attr_spec *spec = hn_schema_attr(node->schema, name);
    if (spec && spec->kind == HN_ATTR_INT)
        return number((double)hn_attr_int(node, name));
    if (spec && spec->kind == HN_ATTR_FLOAT)
        return number(hn_attr_float(node, name));
    if (spec && spec->kind == HN_ATTR_STRING)
        return (hn_operand){.string = hn_attr_string(node, name)};
    hn_ints items;
    if (!hn_node_ints(node, name, &items))
        return unknown;
    return spec || items.count ? ints(p, items)
                               : (hn_operand){.is_number = true, .list.ranked = true, .string = ""};
}

static bool are_equal(hn_operand a, hn_operand b)
{
    if (hn_constant(a.value) && hn_constant(b.value))
        return hn_tensor_equal(hn_constant(a.value), hn_constant(b.value));
    if (a.is_number && b.is_number)
        return a.number == b.number;
    if (a.string && b.string)
        return hn_streq(a.string, b.string);
    return a.value ? a.value == b.value : hn_shape_same(a.list, b.list);
}

static bool can_make(const hn_patch *p, const hn_term *operators)
{
    for (int i = 0; i < operators->op_count; i++)
        if (hn_can_make(p, operators->ops[i]))
            return true;
    return false;
}

static hn_operand refuse(hn_patch *p, const hn_operand *parts, int count)
{
    hn_text reason = {.arena = hn_scratch(p)};
    for (int i = 0; i < count; i++)
        hn_text_add(&reason, parts[i].string ? parts[i].string : "");
    hn_refuse(p, "%s", hn_text_string(&reason));
    return number(false);
}

static hn_operand ones(hn_patch *p, hn_shape shape)
{
    hn_dtype dtype = p->result->type->dtype;
    if (hn_shape_count(shape) < 1 || hn_shape_count(shape) > MOST_ITEMS ||
        !hn_dtype_is_plain(dtype))
        return unknown;
    hn_tensor *tensor =
        hn_tensor_filled(p->model->arena, dtype, shape.rank, hn_fixed_dims(p, shape), 1);
    return (hn_operand){.value =
                            hn_grow(p, (int64_t)tensor->size) ? hn_new_constant(p, tensor) : NULL};
}

static hn_operand with_input(hn_patch *p, const hn_node *node, int64_t index, hn_value *input)
{
    int at = hn_axis_within(index, HN_MOST_OPERANDS);
    return (hn_operand){.value =
                            index < 0 || at < 0 ? NULL : hn_new_with_input(p, node, at, input)};
}

static bool is_of_kind(hn_operand a, char kind)
{
    switch (kind) {
    case 'v':
        return a.value;
    case 'p':
        return a.value && a.value->producer && a.value->producer->schema;
    case 'k':
        return hn_constant(a.value) && hn_dtype_is_plain(hn_constant(a.value)->dtype);
    case 'n':
        return a.is_number;
    case 'i':
        return a.is_number && a.number == trunc(a.number) && fabs(a.number) <= 0x1p53;
    case 'l':
        return a.list.ranked;
    default:
        return true;
    }
}

/* A row evaluates its conditions itself, so that && and || can stop early. */
static hn_operand apply(hn_engine *e, const hn_term *term)
{
    hn_patch *p = &e->patch;
    const hn_term *const *terms = term->operands;
    hn_operand a[HN_MOST_OPERANDS] = {0};
    int64_t whole[HN_MOST_OPERANDS] = {0};
    for (int i = 0; i < term->operand_count; i++) {
        char kind = hn_builtin_takes(term->function, i);
        a[i] = kind == 'c' ? unknown : hn_evaluate_term(e, terms[i]);
        if (!is_of_kind(a[i], kind))
            return unknown;
        whole[i] = kind == 'i' ? (int64_t)a[i].number : 0;
    }
    /* The arguments in other forms. A row uses only those that their kinds ensure. */
    const hn_value *value = a[0].value ? a[0].value : p->result;
    const hn_value *second = a[1].value ? a[1].value : p->result;
    const hn_node *node = value->producer ? value->producer : p->root;
    const hn_tensor *tensor = hn_constant(value);
    hn_dtype dtype = hn_final_dtype(e, value);
    switch (term->function->line) {
#define FUNCTION(name, takes, gives, how) \
    case __LINE__:                        \
        return how;
#include "rewrite/functions.inc"
#undef FUNCTION
    default:
        return unknown;
    }
}

static hn_operand calculate(hn_engine *e, const hn_term *term)
{
    double total = term->kind == HN_TERM_SUM ? 0 : 1;
    for (int i = 0; i < term->operand_count; i++) {
        hn_operand part = hn_evaluate_term(e, term->operands[i]);
        bool inverted = term->inverted >> i & 1;
        if (!part.is_number)
            return unknown;
        if (term->kind == HN_TERM_SUM)
            total += inverted ? -part.number : part.number;
        else
            total = inverted ? total / part.number : total * part.number;
    }
    return number(total);
}

hn_operand hn_evaluate_term(hn_engine *e, const hn_term *term)
{
    switch (term->kind) {
    case HN_TERM_NAME:
        if (term->name && hn_streq(term->name, "root") && !hn_binding_find(e, term->name))
            return (hn_operand){.value = e->patch.result};
        return term->name ? hn_operand_of(e, term->name) : unknown;
    case HN_TERM_NUMBER:
        return number(term->number);
    case HN_TERM_INTS:
        return ints(&e->patch, (hn_ints){term->ints.items, (int)term->ints.count});
    case HN_TERM_STRING:
        return (hn_operand){.string = term->string};
    case HN_TERM_SUM:
    case HN_TERM_PRODUCT:
        return calculate(e, term);
    case HN_TERM_FUNCTION:
        return apply(e, term);
    default:
        return unknown;
    }
}

bool hn_is_true(hn_engine *e, const hn_term *condition)
{
    return hn_evaluate_term(e, condition).number != 0;
}

/* The first clause that is false is the reason for a miss, unless it gives one through refuse().
 * A pattern of one node matches too often for that to be worth telling. */
bool hn_holds(hn_patch *p, const char *condition)
{
    hn_engine *e = hn_engine_of(p);
    for (const hn_term *rest = hn_parsed(e, condition); rest;) {
        bool has_more = rest->kind == HN_TERM_FUNCTION && hn_streq(rest->function->name, "&&");
        const hn_term *clause = has_more ? rest->operands[0] : rest;
        if (!hn_is_true(e, clause))
            return e->absorbed.count > 1 &&
                   hn_note_miss(e, e->absorbed.count + 1, "it needs `%.*s`", HN_SOURCE(clause));
        rest = has_more ? rest->operands[1] : NULL;
    }
    return !e->refused;
}
