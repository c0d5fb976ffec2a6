/* Matches a pattern against the graph, backtracking over the orders of sums and products. */
#include <math.h>
#include <stdio.h>

#include "rewrite/engine.h"

/* What remains to be matched is a list of goals, kept on the call stack. */
typedef struct goal {
    const hn_term *term;
    hn_value *value;
    const struct goal *next;
    unsigned subset; /* if not 0, only these operands of a sum or product */
    bool flipped;    /* and those inverted */
} goal;

typedef struct {
    hn_op combine, combine_inverse, invert;
    double identity;
} group;

static const group sums = {HN_OP_Add, HN_OP_Sub, HN_OP_Neg, 0};
static const group products = {HN_OP_Mul, HN_OP_Div, HN_OP_Reciprocal, 1};

static bool solve(hn_engine *e, const goal *g);

bool hn_note_miss(hn_engine *e, size_t progress, const char *format, ...)
{
    if (!e->explaining || progress <= e->closest || progress < e->worth_telling)
        return false;
    e->closest = progress;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(e->reason.message, sizeof e->reason.message, format, arguments);
    va_end(arguments);
    return false;
}

static bool miss(hn_engine *e, const goal *g)
{
    if (!e->explaining)
        return false;
    const hn_value *value = g->value;
    const hn_tensor *constant = hn_constant(value);
    char found[200] = "nothing";
    if (constant && constant->count == 1 && hn_dtype_is_plain(constant->dtype))
        snprintf(found, sizeof found, "the constant %g", hn_tensor_double(constant, 0));
    else if (value)
        snprintf(found, sizeof found, "'%s' (%s)", value->name,
                 value->producer ? value->producer->op_type
                 : constant      ? "a constant"
                                 : "an input");
    return hn_note_miss(e, e->absorbed.count, "expected `%.*s`, found %s", HN_SOURCE(g->term),
                        found);
}

/* Exporters print an irrational number to different lengths; a short one is meant exactly. */
static bool is_number(const hn_value *value, double number)
{
    const hn_tensor *tensor = hn_constant(value);
    if (!tensor || !tensor->count || !hn_dtype_is_plain(tensor->dtype))
        return false;
    double tolerance = 0;
    if (hn_dtype_is_real(tensor->dtype) && number * 1024 != trunc(number * 1024))
        tolerance = fmax(hn_dtype_epsilon(tensor->dtype), 1e-5) * fabs(number);
    return fabs(hn_tensor_double(tensor, 0) - number) <= tolerance && hn_tensor_is_uniform(tensor);
}

/* Goes on to `next` if the value is that number. */
static bool solve_number(hn_engine *e, hn_value *value, double number, const goal *next)
{
    if (!is_number(value, number))
        return false;
    int shaped = hn_constant(value)->rank > 0;
    e->shaped_literals += shaped;
    bool solved = solve(e, next);
    e->shaped_literals -= shaped;
    return solved;
}

static bool solve_bound(hn_engine *e, hn_name_binding binding, const goal *next)
{
    if (!binding.name)
        return solve(e, next);
    const hn_name_binding *old = hn_binding_find(e, binding.name);
    if (old)
        return old->operand.value == binding.operand.value && old->inverse == binding.inverse &&
               old->operand.number == binding.operand.number && solve(e, next);
    HN_PUSH(e->arena, e->bindings, binding);
    bool solved = solve(e, next);
    e->bindings.count--;
    return solved;
}

static bool solve_name(hn_engine *e, const goal *g)
{
    const hn_term *term = g->term;
    hn_name_binding binding = {.name = term->name, .operand.value = g->value};
    if (g->value ? term->constant && !hn_constant(g->value) : !term->optional)
        return miss(e, g);
    if (!g->value && term->has_default)
        binding.operand = (hn_operand){.is_number = true, .number = term->number};
    const hn_name_binding *old = term->name ? hn_binding_find(e, term->name) : NULL;
    return old && old->operand.value != g->value ? miss(e, g) : solve_bound(e, binding, g->next);
}

static bool solve_absorbing(hn_engine *e, hn_node *node, const goal *next)
{
    HN_PUSH(e->arena, e->absorbed, node);
    bool solved = solve(e, next);
    e->absorbed.count--;
    return solved;
}

/* The node whose result the value is. */
static hn_node *maker(const hn_engine *e, const hn_value *value)
{
    hn_node *node = value ? value->producer : NULL;
    return node && (node == e->patch.root || node->outputs[0] == value) ? node : NULL;
}

static bool attribute_number(const hn_node *node, const char *name, double *number)
{
    const hn_attr_spec *spec = hn_schema_attr(node->schema, name);
    if (!spec || (!spec->has_default && !hn_attr_find(node, name)))
        return false;
    *number =
        spec->kind == HN_ATTR_FLOAT ? hn_attr_float(node, name) : (double)hn_attr_int(node, name);
    return spec->kind == HN_ATTR_FLOAT || spec->kind == HN_ATTR_INT;
}

/* An attribute that this version of the operator does not have counts as 0. */
static bool attribute_is(const hn_node *node, hn_term_attr attr)
{
    const hn_term *want = attr.value;
    if (want->kind == HN_TERM_STRING)
        return hn_streq(hn_attr_string(node, attr.name), want->string);
    if (want->kind == HN_TERM_INTS) {
        hn_ints ints;
        return hn_node_ints(node, attr.name, &ints) && (size_t)ints.count == want->ints.count &&
               memcmp(ints.items, want->ints.items, want->ints.count * sizeof(int64_t)) == 0;
    }
    double number = 0;
    if (!attribute_number(node, attr.name, &number) && hn_schema_attr(node->schema, attr.name))
        return false;
    return fabs(number - want->number) <= 1e-6 * fabs(want->number);
}

static bool bind_attributes(hn_engine *e, const hn_term *call, const hn_node *node)
{
    for (size_t i = 0; i < call->attrs.count; i++) {
        hn_term_attr attr = call->attrs.items[i];
        hn_name_binding binding = {.name = attr.value->name, .operand.is_number = true};
        bool binds = attr.value->kind == HN_TERM_NAME && binding.name;
        if (binds && attribute_number(node, attr.name, &binding.operand.number))
            HN_PUSH(e->arena, e->bindings, binding);
        else if (binds || !attribute_is(node, attr))
            return hn_note_miss(e, e->absorbed.count + 1, "the attribute '%s' of %s is not %.*s",
                                attr.name, node->op_type, HN_SOURCE(attr.value));
    }
    return true;
}

static bool solve_call(hn_engine *e, const goal *g)
{
    const hn_term *call = g->term;
    hn_node *node = maker(e, g->value);
    if (!node || !hn_term_calls(call, node->op))
        return miss(e, g);
    for (int i = call->operand_count; !call->open_ended && i < node->input_count; i++)
        if (hn_input(node, i))
            return miss(e, g);

    goal operands[HN_MOST_OPERANDS];
    const goal *next = g->next;
    for (int i = call->operand_count; i-- > 0; next = &operands[i])
        operands[i] = (goal){.term = call->operands[i], .value = hn_input(node, i), .next = next};
    size_t bound = e->bindings.count;
    bool solved = bind_attributes(e, call, node) && solve_absorbing(e, node, next);
    if (!solved && call->operand_count == 2 && node->input_count == 2 &&
        hn_op_has(node->op, HN_TRAIT_COMMUTATIVE) && call->attrs.count == 0) {
        operands[0].value = hn_input(node, 1);
        operands[1].value = hn_input(node, 0);
        solved = solve_absorbing(e, node, next);
    }
    e->bindings.count = bound;
    return solved;
}

/* The graph must hold the inverse of the term: 1/2 for 2, Reciprocal(x) for x. */
static bool solve_inverse(hn_engine *e, const group *in, const goal *g)
{
    const hn_term *term = g->term;
    if (term->kind == HN_TERM_NUMBER) {
        double inverse = in == &sums ? -term->number : 1 / term->number;
        return solve_number(e, g->value, inverse, g->next) || miss(e, g);
    }
    if (term->kind == HN_TERM_NAME && term->constant && hn_constant(g->value)) {
        hn_name_binding binding = {term->name, {.value = g->value}, in->combine_inverse};
        return solve_bound(e, binding, g->next);
    }
    hn_node *node = maker(e, g->value);
    goal inner = {.term = term, .value = node ? hn_input(node, 0) : NULL, .next = g->next};
    if (node && node->op == in->invert)
        return solve_absorbing(e, node, &inner);
    if (!node || node->op != in->combine_inverse)
        return miss(e, g);
    hn_term identity = {.kind = HN_TERM_NUMBER, .number = in->identity, .source = term->source};
    inner.value = hn_input(node, 1);
    return solve_absorbing(e, node, &(goal){&identity, hn_input(node, 0), .next = &inner});
}

static int count_bits(unsigned bits)
{
    return bits ? 1 + count_bits(bits & (bits - 1)) : 0;
}

/* Pow(u, n) stands for n factors that each match u. */
static bool solve_power(hn_engine *e, const goal *g, hn_node *power)
{
    goal factors[HN_MOST_FACTORS];
    const goal *next = g->next;
    for (int i = g->term->operand_count; i-- > 0;) {
        if (g->subset >> i & 1) {
            factors[i] = (goal){g->term, hn_input(power, 0), next, 1U << i, g->flipped};
            next = &factors[i];
        }
    }
    hn_term exponent = {
        .kind = HN_TERM_NUMBER, .number = count_bits(g->subset), .source = g->term->source};
    return solve_absorbing(e, power, &(goal){&exponent, hn_input(power, 1), .next = next});
}

/* Deals the operands out to the two sides of a node, in every way. Integers do not regroup, since
 * their division rounds: they match a sum or product of two operands, none inverted, or nothing. */
static bool solve_group(hn_engine *e, const goal *g)
{
    const hn_term *term = g->term;
    const group *in = term->kind == HN_TERM_SUM ? &sums : &products;
    bool real = g->value && hn_dtype_is_real(g->value->type->dtype);
    if (count_bits(g->subset) == 1) {
        int index = count_bits(g->subset - 1);
        goal single = {.term = term->operands[index], .value = g->value, .next = g->next};
        if ((term->inverted >> index & 1) == g->flipped)
            return solve(e, &single);
        return real && solve_inverse(e, in, &single);
    }
    hn_node *node = maker(e, g->value);
    if (real && in == &products && node && node->op == HN_OP_Pow)
        return solve_power(e, g, node);
    bool inverse = real && node && node->op == in->combine_inverse;
    if (!node || (node->op != in->combine && !inverse) || (!real && term->operand_count > 2))
        return miss(e, g);
    for (unsigned left = 1; left < g->subset; left++) {
        if (left & ~g->subset)
            continue;
        goal second = {term, hn_input(node, 1), g->next, g->subset & ~left, g->flipped != inverse};
        goal first = {term, hn_input(node, 0), &second, left, g->flipped};
        if (solve_absorbing(e, node, &first))
            return true;
    }
    return false;
}

/* A miss is a near one from two thirds of the pattern on. */
static void aim_at(hn_engine *e, const hn_term *pattern)
{
    size_t most = e->explaining ? ((size_t)hn_term_size(pattern) * 2 + 2) / 3 : 0;
    e->worth_telling = most > 2 ? most : 2;
}

static bool solve_choice(hn_engine *e, const goal *g)
{
    for (int i = 0; i < g->term->operand_count; i++) {
        if (g->term == e->current->pattern)
            aim_at(e, g->term->operands[i]);
        if (solve(e, &(goal){g->term->operands[i], g->value, .next = g->next}))
            return true;
    }
    return false;
}

static bool solve_unlabelled(hn_engine *e, const goal *g)
{
    switch (g->term->kind) {
    case HN_TERM_NUMBER:
        return solve_number(e, g->value, g->term->number, g->next) || miss(e, g);
    case HN_TERM_CALL:
        return solve_call(e, g);
    case HN_TERM_SUM:
    case HN_TERM_PRODUCT:
        return solve_group(
            e, &(goal){g->term, g->value, g->next, .subset = (1U << g->term->operand_count) - 1});
    case HN_TERM_CHOICE:
        return solve_choice(e, g);
    default:
        return hn_fault(e, "its pattern has a part that cannot match a value") != NULL;
    }
}

static bool solve(hn_engine *e, const goal *g)
{
    if (!g)
        return hn_try_patch(e);
    if (g->subset)
        return solve_group(e, g);
    if (g->term->kind == HN_TERM_NAME)
        return solve_name(e, g);
    if (!g->term->name)
        return solve_unlabelled(e, g);
    const hn_name_binding *old = hn_binding_find(e, g->term->name);
    if (old && old->operand.value != g->value)
        return miss(e, g);
    HN_PUSH(e->arena, e->bindings, (hn_name_binding){g->term->name, .operand.value = g->value});
    bool solved = solve_unlabelled(e, g);
    e->bindings.count--;
    return solved;
}

bool hn_match_and_apply(hn_engine *e)
{
    aim_at(e, e->current->pattern);
    return solve(e, &(goal){.term = e->current->pattern, .value = e->patch.result});
}
