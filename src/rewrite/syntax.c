#include "rewrite/syntax.h"

#include <math.h>

#include "base/number.h"

enum { DEEPEST = 32 };

/* After an error every token reads as the end, so the descent unwinds by itself. */
typedef struct {
    hn_arena *arena;
    const char *text, *at;
    const char *problem;
    size_t problem_at;
    int depth;
} parser;

typedef hn_term *part_parser(parser *in);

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

static size_t word_length(const char *text)
{
    return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

/* Skips spaces, and returns the text that is left. */
static const char *peek(parser *in)
{
    return in->at += strspn(in->at, " \n");
}

static bool take(parser *in, const char *token)
{
    size_t length = strlen(token);
    if (!hn_starts_with(peek(in), token) ||
        (word_length(token + length - 1) && word_length(in->at + length)))
        return false;
    in->at += length;
    return true;
}

/* The bar between alternatives, which is not the start of an "or". */
static bool take_bar(parser *in)
{
    return !hn_starts_with(peek(in), "||") && take(in, "|");
}

static void expect(parser *in, const char *token)
{
    if (!take(in, token))
        complain(in, hn_format(in->arena, "expected '%s'", token));
}

static const char *take_text(parser *in, size_t length)
{
    in->at += length;
    return hn_string_from(in->arena, (hn_bytes){(const uint8_t *)in->at - length, length});
}

static const char *parse_word(parser *in)
{
    if (!word_length(peek(in)))
        complain(in, "expected a name");
    return take_text(in, word_length(in->at));
}

static double parse_number(parser *in)
{
    double sign = take(in, "-") ? -1 : 1, number = 0;
    const char *end = hn_is_digit(*peek(in)) ? hn_read_real(in->at, &number) : NULL;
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

static hn_term *new_function(parser *in, const char *name, const hn_term *a, const hn_term *b)
{
    hn_term *term = new_term(in, HN_TERM_FUNCTION);
    term->function = hn_builtin_find(name);
    term->operands[0] = a;
    term->operands[1] = b;
    term->operand_count = !!a + !!b;
    return term;
}

static part_parser parse_expression, parse_sum, parse_factor;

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

static hn_term *parse_operators(parser *in)
{
    hn_term *call = new_term(in, HN_TERM_CALL);
    do
        parse_operator(in, call);
    while (take_bar(in));
    return call;
}

static hn_term *parse_call(parser *in)
{
    hn_term *call = parse_operators(in);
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

static hn_term *parse_arguments(parser *in, hn_term *term)
{
    const char *takes = term->function->takes;
    for (int i = 0; hn_builtin_takes(term->function, i) && (i == 0 || take(in, ",")); i++)
        add_operand(in, term, *takes == 'o' ? parse_operators(in) : parse_expression(in), false);
    if ((size_t)term->operand_count < strcspn(takes, "+"))
        complain(in, "too few arguments");
    expect(in, ")");
    return term;
}

static hn_term *parse_name(parser *in)
{
    hn_term *term = new_term(in, HN_TERM_NAME);
    term->constant = take(in, "#");
    const char *name = parse_word(in);
    if (*peek(in) == '(' && hn_builtin_find(name) && take(in, "("))
        return parse_arguments(in, new_function(in, name, NULL, NULL));
    if (take(in, ".")) {
        hn_term *attribute = new_term(in, HN_TERM_STRING);
        attribute->string = parse_word(in);
        term->name = name;
        term->source = hn_bytes_of(name);
        return new_function(in, ".", term, attribute);
    }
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
    hn_term *first = parse_sum(in);
    if (!take_bar(in))
        return first;
    hn_term *choice = new_term(in, HN_TERM_CHOICE);
    add_operand(in, choice, first, false);
    do
        add_operand(in, choice, parse_sum(in), false);
    while (take_bar(in));
    return choice;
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
    term->string = take_text(in, strcspn(in->at, "'"));
    expect(in, "'");
    return term;
}

static hn_term *parse_bare_factor(parser *in)
{
    hn_term *term;
    char first = *peek(in);
    if (hn_is_digit(first) || (first == '-' && hn_is_digit(in->at[1]))) {
        term = new_term(in, HN_TERM_NUMBER);
        term->number = parse_number(in);
    } else if (take(in, "-")) {
        term = new_term(in, HN_TERM_SUM);
        add_operand(in, term, parse_factor(in), true);
    } else if (take(in, "!")) {
        term = new_function(in, "!", parse_factor(in), NULL);
    } else if (take(in, "(")) {
        term = parse_expression(in);
        expect(in, ")");
    } else if (take(in, "[")) {
        term = parse_ints(in);
    } else if (take(in, "'")) {
        term = parse_string(in);
    } else {
        term = (first >= 'A' && first <= 'Z') || hn_starts_with(in->at, "ms.") ? parse_call(in)
                                                                               : parse_name(in);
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

/* Every recursion counts its depth, which bounds the stack. */
static void descend(parser *in)
{
    if (++in->depth > DEEPEST)
        complain(in, "nested too deep");
}

static hn_term *parse_factor(parser *in)
{
    descend(in);
    const char *start = peek(in);
    hn_term *term = with_source(in, parse_bare_factor(in), start);
    in->depth--;
    return term;
}

static hn_term *parse_group(parser *in, hn_term_kind kind, const char *plain, const char *inverse,
                            part_parser *parse_operand)
{
    const char *start = peek(in);
    hn_term *first = parse_operand(in);
    if (*peek(in) != *plain && *peek(in) != *inverse)
        return first;
    hn_term *group = new_term(in, kind);
    bool reciprocal = first->kind == HN_TERM_NUMBER && first->number == 1 && *peek(in) == '/';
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

/* The signs at each level bind tighter than those before, and group to the right. */
static hn_term *parse_infix(parser *in, size_t level)
{
    static const char *const signs[][8] = {
        {"||"}, {"&&"}, {"==", "!=", "<=", ">=", "<", ">", "is"}};
    if (level == HN_COUNT(signs))
        return parse_choice(in);
    const char *start = peek(in), *const *sign = signs[level];
    hn_term *left = parse_infix(in, level + 1);
    while (*sign && !take(in, *sign))
        sign++;
    if (!*sign)
        return left;
    descend(in);
    hn_term *right = hn_streq(*sign, "is") ? parse_operators(in) : parse_infix(in, level);
    in->depth--;
    return with_source(in, new_function(in, *sign, left, right), start);
}

static hn_term *parse_expression(parser *in)
{
    const char *start = peek(in), *next = start + word_length(start);
    next += strspn(next, " ");
    bool is_let = next[0] == '=' && next[1] != '=';
    if (!is_let && !((word_length(next) || *next == '!' || *next == '(') && take(in, "if")))
        return parse_infix(in, 0);
    descend(in);
    hn_term *term = new_term(in, is_let ? HN_TERM_LET : HN_TERM_IF);
    if (is_let)
        term->name = parse_word(in);
    else
        add_operand(in, term, parse_infix(in, 0), false);
    expect(in, is_let ? "=" : "then");
    add_operand(in, term, parse_expression(in), false);
    expect(in, is_let ? ";" : "else");
    add_operand(in, term, parse_expression(in), false);
    in->depth--;
    return with_source(in, term, start);
}

hone_status hn_term_parse(hn_arena *arena, const char *text, const hn_term **out, hone_error *err)
{
    parser in = {.arena = arena, .text = text, .at = text};
    *out = parse_expression(&in);
    if (*peek(&in))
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
