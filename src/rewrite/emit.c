/* Builds the nodes that an expression describes. */
#include <math.h>

#include "rewrite/engine.h"
#include "rewrite/facts.h"

static hn_operand emit_term(hn_engine *e, const hn_term *term);

static hn_operand operand_of(hn_value *value)
{
    return (hn_operand){.value = value};
}

static hn_operand emit_group(hn_engine *e, const hn_term *term)
{
    bool sum = term->kind == HN_TERM_SUM;
    hn_operand total = emit_term(e, term->operands[0]);
    if (term->inverted & 1) {
        hn_operand identity = {.is_number = true, .number = sum ? 0 : 1};
        if (total.value && !hn_constant(total.value)) {
            hn_node *node = hn_begin_node(&e->patch, sum ? HN_OP_Neg : HN_OP_Reciprocal, 1);
            hn_node_set_input(node, 0, total.value);
            total = operand_of(hn_finish_node(&e->patch, node));
        } else {
            total = operand_of(hn_combine(e, sum ? HN_OP_Sub : HN_OP_Div, identity, total));
        }
    }
    for (int i = 1; i < term->operand_count; i++) {
        bool inverted = term->inverted >> i & 1;
        hn_op op = sum ? (inverted ? HN_OP_Sub : HN_OP_Add) : (inverted ? HN_OP_Div : HN_OP_Mul);
        total = operand_of(hn_combine(e, op, total, emit_term(e, term->operands[i])));
    }
    return total;
}

/* A number takes the type of an operand that must share it, or else the likeliest allowed. */
static hn_dtype dtype_for(hn_engine *e, const hn_node *node, int index)
{
    const hn_parameter *parameter = hn_schema_input(node->schema, index);
    for (int i = 0; parameter && parameter->variable >= 0 && i < node->input_count; i++) {
        const hn_parameter *other = hn_schema_input(node->schema, i);
        if (hn_input(node, i) && other && other->variable == parameter->variable)
            return hn_final_dtype(e, hn_input(node, i));
    }
    const hn_dtype likeliest[] = {e->patch.result->type->dtype, HN_INT64, HN_INT32, HN_FLOAT,
                                  HN_BOOL};
    for (size_t i = 0; parameter && i < HN_COUNT(likeliest); i++)
        if (hn_parameter_allows(parameter, likeliest[i]))
            return likeliest[i];
    return HN_UNDEFINED;
}

static hn_value *emit_number(hn_engine *e, hn_dtype dtype, double number)
{
    hn_patch *p = &e->patch;
    if (!hn_dtype_is_plain(dtype))
        return hn_refuse(p, "the type of an operand is not known");
    return hn_new_constant(p, hn_tensor_scalar(p->model->arena, dtype, number));
}

static void set_list(hn_engine *e, hn_node *node, const char *name, const hn_tensor *tensor)
{
    int64_t *items = HN_ARRAY(hn_scratch(&e->patch), int64_t, tensor->count);
    for (size_t i = 0; i < tensor->count; i++)
        items[i] = hn_tensor_int(tensor, i);
    hn_set_ints(&e->patch, node, name, items, (int)tensor->count);
}

static void emit_attribute(hn_engine *e, hn_node *node, hn_term_attr attr)
{
    if (attr.value->kind == HN_TERM_STRING) {
        hn_attr_set_string(node, attr.name, attr.value->string);
        return;
    }
    hn_operand operand = emit_term(e, attr.value);
    const hn_tensor *tensor = hn_constant(operand.value);
    const hn_attr_spec *spec = hn_schema_attr(node->schema, attr.name);
    bool single = spec && (spec->kind == HN_ATTR_INT || spec->kind == HN_ATTR_FLOAT);
    if (tensor && !single && hn_dtype_is_integer(tensor->dtype)) {
        set_list(e, node, attr.name, tensor);
        return;
    }
    if (!single || (!operand.is_number && !(tensor && hn_tensor_is_uniform(tensor)))) {
        hn_refuse(&e->patch, "%s cannot take this value for '%s'", node->op_type, attr.name);
        return;
    }
    double number = tensor ? hn_tensor_double(tensor, 0) : operand.number;
    if (spec->kind == HN_ATTR_INT && fabs(number) < 0x1p63)
        hn_attr_set_int(node, attr.name, (int64_t)number);
    else if (spec->kind == HN_ATTR_FLOAT && isfinite((float)number))
        hn_attr_set_float(node, attr.name, (float)number);
    else
        hn_refuse(&e->patch, "%g is out of range for '%s'", number, attr.name);
}

/* `Any<like n>` makes the operator of n itself. */
static hn_value *emit_call(hn_engine *e, const hn_term *call)
{
    hn_patch *p = &e->patch;
    hn_operand operands[HN_MOST_OPERANDS];
    for (int i = 0; i < call->operand_count; i++)
        operands[i] = emit_term(e, call->operands[i]);
    const hn_node *like = call->like ? hn_bound_node(p, call->like) : NULL;
    if (e->refused)
        return NULL;
    if ((call->like && !like) || (call->any_op ? !like : call->op_count != 1))
        return hn_fault(e, "it does not say which operator to make");

    hn_node *node = hn_begin_node(p, call->any_op ? like->op : call->ops[0], 1);
    if (e->refused)
        return NULL;
    for (int i = call->operand_count; i-- > 0;)
        hn_node_set_input(node, i, operands[i].value);
    for (int i = call->operand_count; like && call->open_ended && i < like->input_count; i++)
        hn_node_set_input(node, i, hn_input(like, i));
    for (int i = 0; i < call->operand_count; i++)
        if (operands[i].is_number)
            hn_node_set_input(node, i, emit_number(e, dtype_for(e, node, i), operands[i].number));
    for (int i = 0; like && !like->subgraphs && i < like->attr_count; i++)
        if (hn_schema_attr(node->schema, like->attrs[i].name))
            hn_attr_set(node, like->attrs[i]);
    for (size_t i = 0; i < call->attrs.count; i++)
        emit_attribute(e, node, call->attrs.items[i]);
    return hn_finish_node(p, node);
}

/* A list becomes a constant. */
static hn_operand emit_evaluated(hn_engine *e, const hn_term *term)
{
    hn_patch *p = &e->patch;
    hn_operand operand = hn_evaluate_term(e, term);
    if (operand.value || operand.is_number)
        return operand;
    const int64_t *items = hn_fixed_dims(p, operand.list);
    return operand_of(items ? hn_new_ints(p, items, operand.list.rank)
                            : hn_refuse(p, "`%.*s` is not known", HN_SOURCE(term)));
}

static hn_operand emit_let(hn_engine *e, const hn_term *term)
{
    hn_name_binding binding = {term->name, .operand = emit_term(e, term->operands[0])};
    HN_PUSH(e->arena, e->bindings, binding);
    return emit_term(e, term->operands[1]);
}

static hn_operand emit_term(hn_engine *e, const hn_term *term)
{
    switch (term->kind) {
    case HN_TERM_NAME:
        return term->name ? hn_operand_of(e, term->name) : operand_of(NULL);
    case HN_TERM_NUMBER:
    case HN_TERM_INTS:
    case HN_TERM_FUNCTION:
        return emit_evaluated(e, term);
    case HN_TERM_IF:
        return emit_term(e, term->operands[hn_is_true(e, term->operands[0]) ? 1 : 2]);
    case HN_TERM_LET:
        return emit_let(e, term);
    case HN_TERM_CALL:
        return operand_of(emit_call(e, term));
    case HN_TERM_SUM:
    case HN_TERM_PRODUCT:
        return emit_group(e, term);
    default:
        return operand_of(hn_fault(e, "a choice or a string cannot be made"));
    }
}

const hn_term *hn_parsed(hn_engine *e, const char *text)
{
    const hn_term **term = (const hn_term **)hn_map_slot(&e->expressions, HN_KEY(text));
    hone_error problem;
    if (!*term && hn_term_parse(e->arena, text, term, &problem) != HONE_OK)
        hn_fault(e, problem.message);
    return *term;
}

hn_value *hn_emit(hn_patch *p, const char *expression)
{
    hn_engine *e = hn_engine_of(p);
    const hn_term *term = hn_parsed(e, expression);
    hn_operand operand = e->refused ? operand_of(NULL) : emit_term(e, term);
    if (operand.is_number)
        return emit_number(e, p->result->type->dtype, operand.number);
    return e->refused ? NULL : operand.value;
}
