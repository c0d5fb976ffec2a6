#include "rewrite/syntax.h"

#include <math.h>

#include "base/number.h"
#include "ops/schema.h"
#include "ops/traits.h"

enum { DEEPEST = 32 };

/* After an error every token reads as the end, so the descent unwinds by itself. */
typedef struct {
    hn_arena *arena;
    const char *text, *at;
    const char *problem;
    size_t problem_at;
    int depth;
} parser;

static const struct {
    const char *name;
    unsigned traits;
} families[] = {{"Unary", HN_TRAIT_UNARY},
                {"Broadcast", HN_TRAIT_BROADCAST},
                {"Reshaping", HN_TRAIT_RESHAPE},
                {"Reduce", HN_TRAIT_REDUCE}};

static void complain(parser *in, const char *problem)
{
    if (!in->problem) {
        in->problem = problem;
        in->problem_at = (size_t)(in->at - in->text);
    }
    in->at = "";
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static bool is_word_part(char c)
{
    return is_digit(c) || is_upper(c) || (c >= 'a' && c <= 'z') || c == '_';
}

static char peek(parser *in)
{
    while (*in->at == ' ' || *in->at == '\n')
        in->at++;
    return *in->at;
}

static bool take(parser *in, const char *token)
{
    size_t length = strlen(token);
    if (!peek(in) || !hn_starts_with(in->at, token) ||
        (is_word_part(token[length - 1]) && is_word_part(in->at[length])))
        return false;
    in->at += length;
    return true;
}

static void expect(parser *in, const char *token)
{
    if (!take(in, token))
        complain(in, hn_format(in->arena, "expected '%s'", token));
}

static const char *text_between(parser *in, const char *start, const char *end)
{
    return hn_string_from(in->arena, (hn_bytes){(const uint8_t *)start, (size_t)(end - start)});
}

static const char *parse_word(parser *in)
{
    if (!is_word_part(peek(in)))
        complain(in, "expected a name");
    const char *start = in->at;
    while (is_word_part(*in->at))
        in->at++;
    return text_between(in, start, in->at);
}

static double parse_number(parser *in)
{
    double sign = take(in, "-") ? -1 : 1, number = 0;
    const char *end = is_digit(peek(in)) ? hn_read_real(in->at, &number) : NULL;
    if (end)
        in->at = end;
    else
        complain(in, "expected a number");
    return sign * number;
}

static hn_term *new_term(parser *in, hn_term_kind kind)
{
    hn_term *term = HN_NEW(in->arena, hn_term);
    term->kind = kind;
    return term;
}

static void add_operand(parser *in, hn_term *term, const hn_term *operand, bool inverted)
{
    bool group = term->kind == HN_TERM_SUM || term->kind == HN_TERM_PRODUCT;
    if (term->operand_count == (group ? HN_MOST_FACTORS : HN_MOST_OPERANDS)) {
        complain(in, "too many operands");
        return;
    }
    term->inverted |= (unsigned)inverted << term->operand_count;
    term->operands[term->operand_count++] = operand;
}

static hn_term *parse_sum(parser *in);
static hn_term *parse_factor(parser *in);

static void parse_operator(parser *in, hn_term *call)
{
    const char *domain = take(in, "ms.") ? HN_DOMAIN_MICROSOFT : HN_DOMAIN_ONNX;
    const char *name = parse_word(in);
    hn_op op = hn_op_find(domain, name);
    unsigned traits = 0;
    for (size_t i = 0; i < HN_COUNT(families); i++)
        traits |= hn_streq(name, families[i].name) ? families[i].traits : 0;
    call->traits |= traits;
    if (hn_streq(name, "Any"))
        call->any_op = true;
    else if (op && call->op_count < HN_MOST_OPS)
        call->ops[call->op_count++] = op;
    else if (!traits)
        complain(in, op ? "too many operators" : hn_format(in->arena, "no operator '%s'", name));
}

static void parse_attributes(parser *in, hn_term *call)
{
    do {
        if (take(in, "like")) {
            call->like = parse_word(in);
            continue;
        }
        hn_term_attr attr = {.name = parse_word(in)};
        expect(in, "=");
        attr.value = parse_factor(in);
        HN_PUSH(in->arena, call->attrs, attr);
    } while (take(in, ","));
    expect(in, ">");
}

static hn_term *parse_call(parser *in)
{
    hn_term *call = new_term(in, HN_TERM_CALL);
    do
        parse_operator(in, call);
    while (take(in, "|"));
    if (take(in, "<"))
        parse_attributes(in, call);
    expect(in, "(");
    if (take(in, ")"))
        return call;
    do {
        call->open_ended = take(in, "...");
        if (!call->open_ended)
            add_operand(in, call, parse_sum(in), false);
    } while (!call->open_ended && take(in, ","));
    expect(in, ")");
    return call;
}

static hn_term *parse_name(parser *in)
{
    hn_term *term = new_term(in, HN_TERM_NAME);
    term->constant = take(in, "#");
    const char *name = parse_word(in);
    if (!term->constant && take(in, ":")) {
        term = parse_factor(in);
        if (term->name || term->kind == HN_TERM_NAME)
            complain(in, "a name cannot be labelled");
    } else if (take(in, "or")) {
        term->optional = term->has_default = true;
        term->number = parse_number(in);
    } else {
        term->optional = take(in, "?");
    }
    term->name = hn_streq(name, "_") ? NULL : name;
    return term;
}

static hn_term *parse_choice(parser *in)
{
    hn_term *term = parse_sum(in);
    if (peek(in) == '|') {
        hn_term *choice = new_term(in, HN_TERM_CHOICE);
        add_operand(in, choice, term, false);
        while (take(in, "|"))
            add_operand(in, choice, parse_sum(in), false);
        term = choice;
    }
    return term;
}

static hn_term *parse_ints(parser *in)
{
    hn_term *term = new_term(in, HN_TERM_INTS);
    do {
        double number = parse_number(in);
        if (number == trunc(number) && fabs(number) < 0x1p53)
            HN_PUSH(in->arena, term->ints, (int64_t)number);
        else
            complain(in, "expected an integer");
    } while (take(in, ","));
    expect(in, "]");
    return term;
}

static hn_term *parse_string(parser *in)
{
    hn_term *term = new_term(in, HN_TERM_STRING);
    const char *start = in->at;
    in->at += strcspn(start, "'");
    term->string = text_between(in, start, in->at);
    expect(in, "'");
    return term;
}

static hn_term *parse_bare_factor(parser *in)
{
    hn_term *term;
    char first = peek(in);
    if (is_digit(first) || (first == '-' && is_digit(in->at[1]))) {
        term = new_term(in, HN_TERM_NUMBER);
        term->number = parse_number(in);
    } else if (take(in, "-")) {
        term = new_term(in, HN_TERM_SUM);
        add_operand(in, term, parse_factor(in), true);
    } else if (take(in, "(")) {
        term = parse_choice(in);
        expect(in, ")");
    } else if (take(in, "[")) {
        term = parse_ints(in);
    } else if (take(in, "'")) {
        term = parse_string(in);
    } else {
        term = is_upper(first) || hn_starts_with(in->at, "ms.") ? parse_call(in) : parse_name(in);
    }
    return term;
}

static hn_term *with_source(parser *in, hn_term *term, const char *start)
{
    const char *end = in->problem ? start : in->at;
    while (end > start && end[-1] == ' ')
        end--;
    term->source = (hn_bytes){(const uint8_t *)start, (size_t)(end - start)};
    return term;
}

static hn_term *parse_factor(parser *in)
{
    if (++in->depth > DEEPEST)
        complain(in, "nested too deep");
    peek(in);
    const char *start = in->at;
    hn_term *term = with_source(in, parse_bare_factor(in), start);
    in->depth--;
    return term;
}

static hn_term *parse_group(parser *in, hn_term_kind kind, const char *plain, const char *inverse,
                            hn_term *(*parse_operand)(parser *))
{
    peek(in);
    const char *start = in->at;
    hn_term *first = parse_operand(in);
    if (peek(in) != *plain && peek(in) != *inverse)
        return first;
    hn_term *group = new_term(in, kind);
    bool reciprocal = first->kind == HN_TERM_NUMBER && first->number == 1 && peek(in) == '/';
    if (!reciprocal)
        add_operand(in, group, first, false);
    for (bool inverted; (inverted = take(in, inverse)) || take(in, plain);)
        add_operand(in, group, parse_operand(in), inverted);
    return with_source(in, group, start);
}

static hn_term *parse_product(parser *in)
{
    return parse_group(in, HN_TERM_PRODUCT, "*", "/", parse_factor);
}

static hn_term *parse_sum(parser *in)
{
    return parse_group(in, HN_TERM_SUM, "+", "-", parse_product);
}

hone_status hn_term_parse(hn_arena *arena, const char *text, const hn_term **out, hone_error *err)
{
    parser in = {.arena = arena, .text = text, .at = text};
    *out = parse_choice(&in);
    if (peek(&in))
        complain(&in, "expected the end");
    if (!in.problem)
        return HONE_OK;
    *out = NULL;
    return hn_fail(err, HONE_ERROR_ARGUMENT, "%s at column %zu of \"%s\"", in.problem,
                   in.problem_at + 1, text);
}

bool hn_term_calls(const hn_term *term, hn_op op)
{
    for (int i = 0; i < term->op_count; i++)
        if (term->ops[i] == op)
            return true;
    return op != HN_OP_UNKNOWN && (term->any_op || hn_op_has(op, term->traits));
}

bool hn_term_may_start_at(const hn_term *term, hn_op op)
{
    switch (term->kind) {
    case HN_TERM_CALL:
        return hn_term_calls(term, op);
    case HN_TERM_SUM:
        return op == HN_OP_Add || op == HN_OP_Sub || op == HN_OP_Neg;
    case HN_TERM_PRODUCT:
        return op == HN_OP_Mul || op == HN_OP_Div || op == HN_OP_Reciprocal || op == HN_OP_Pow;
    case HN_TERM_CHOICE:
        for (int i = 0; i < term->operand_count; i++)
            if (hn_term_may_start_at(term->operands[i], op))
                return true;
        return false;
    default:
        return false;
    }
}

int hn_term_size(const hn_term *term)
{
    int size = term->kind == HN_TERM_CALL ? 1 : 0;
    if (term->kind == HN_TERM_SUM || term->kind == HN_TERM_PRODUCT)
        size = term->operand_count > 1 ? term->operand_count - 1 : 1;
    for (int i = 0; i < term->operand_count; i++) {
        int part = hn_term_size(term->operands[i]);
        if (term->kind != HN_TERM_CHOICE)
            size += part;
        else if (i == 0 || part < size)
            size = part;
    }
    return size;
}
