/* Finds the mistakes in a rule's texts that show without a model. */
#include "rewrite/syntax.h"

typedef struct {
    const hn_term *pattern;
    hn_map kinds; /* of each bound name, as a letter from functions.inc */
    hone_error *err;
} checker;

static hone_status reject(const checker *c, const hn_term *term, const char *problem)
{
    return hn_fail(c->err, HONE_ERROR_ARGUMENT, "`%.*s` %s", HN_SOURCE(term), problem);
}

static void bind_name(checker *c, const char *name, char kind)
{
    if (name)
        *hn_map_slot(&c->kinds, hn_bytes_of(name)) = HN_COPY(c->kinds.arena, char, &kind, 1);
}

static hone_status look_up(const checker *c, const char *name, char *kind)
{
    const char *found = name ? hn_map_get(&c->kinds, hn_bytes_of(name)) : "v";
    if (!found)
        return hn_fail(c->err, HONE_ERROR_ARGUMENT, "the pattern has no name '%s'", name);
    *kind = *found;
    return HONE_OK;
}

static hone_status check_pattern(checker *c, const hn_term *term)
{
    if (term->kind == HN_TERM_INTS || term->kind == HN_TERM_STRING)
        return reject(c, term, "can only be an attribute in a pattern, as in <axes = [1]>");
    if (term->kind >= HN_TERM_FUNCTION)
        return reject(c, term, "cannot be part of a pattern");
    bind_name(c, term->name, 'v');
    for (size_t i = 0; i < term->attrs.count; i++) {
        const hn_term *value = term->attrs.items[i].value;
        if (value->operand_count || value->function || value->kind == HN_TERM_CALL)
            return reject(c, value, "is no name, number, list or string");
        bind_name(c, value->name, 'n');
    }
    for (int i = 0; i < term->operand_count; i++)
        HN_TRY(check_pattern(c, term->operands[i]));
    return HONE_OK;
}

/* Whether `term` or a part of it gives the name to a value that the operator may have made. */
static bool may_make(const hn_term *term, const char *name, hn_op op)
{
    bool found = term->name && hn_streq(term->name, name) &&
                 (term->kind == HN_TERM_NAME || hn_term_may_start_at(term, op));
    for (int i = 0; !found && i < term->operand_count; i++)
        found = may_make(term->operands[i], name, op);
    return found;
}

static bool may_be(const checker *c, const hn_term *term, hn_op op)
{
    return term->kind != HN_TERM_NAME || !term->name || may_make(c->pattern, term->name, op) ||
           (hn_streq(term->name, "root") && hn_term_may_start_at(c->pattern, op));
}

/* 0 if no version of the operator has an attribute of that name that a rule can read. */
static char attribute_kind(hn_op op, const char *name)
{
    int count;
    const hn_schema *versions = hn_schema_versions(op, &count);
    for (const hn_schema *schema = versions; schema < versions + count; schema++) {
        const hn_attr_spec *spec = hn_schema_attr(schema, name);
        if (spec && (spec->kind == HN_ATTR_INT || spec->kind == HN_ATTR_FLOAT))
            return 'n';
        if (spec && (spec->kind == HN_ATTR_STRING || spec->kind == HN_ATTR_INTS))
            return spec->kind == HN_ATTR_STRING ? 's' : 'l';
    }
    for (int i = 0; count > 0 && i < versions[count - 1].input_count; i++)
        if (hn_streq(versions[count - 1].inputs[i].name, name))
            return 'l';
    return 0;
}

static bool names_a_type(const hn_term *term)
{
    for (hn_dtype dtype = HN_FLOAT; term->string && dtype < HN_DTYPE_COUNT; dtype++)
        if (hn_streq(term->string, hn_dtype_name(dtype)))
            return true;
    return false;
}

static hone_status find_kind(checker *c, const hn_term *term, char *kind);

static hone_status expect_kind(checker *c, const hn_term *term, char wanted)
{
    static const char *const problems[] = {
        ['c'] = "is not a condition", ['v'] = "is not a value",  ['n'] = "is not a number",
        ['l'] = "is not a list",      ['s'] = "is not a string", ['t'] = "is not a type"};
    if (wanted == 'o' || (wanted == 't' && names_a_type(term)))
        return HONE_OK;
    wanted = (char)(wanted == 'p' || wanted == 'k' ? 'v' : wanted == 'i' ? 'n' : wanted);
    char kind;
    HN_TRY(find_kind(c, term, &kind));
    return wanted == '*' || kind == wanted ? HONE_OK : reject(c, term, problems[(int)wanted]);
}

static hone_status check_function(checker *c, const hn_term *term, char *kind)
{
    const hn_term *left = term->operands[0], *right = term->operands[1];
    const char *name = term->function->name;
    for (int i = 0; i < term->operand_count; i++)
        HN_TRY(expect_kind(c, term->operands[i], hn_builtin_takes(term->function, i)));
    if (hn_streq(name, "==") || hn_streq(name, "!=")) {
        HN_TRY(find_kind(c, left, kind));
        HN_TRY(expect_kind(c, right, *kind));
    }
    if (hn_streq(name, "can_make") && (left->traits || left->any_op))
        return reject(c, term, "names a family, not operators");
    for (int i = 0; hn_streq(name, "is") && i < right->op_count; i++)
        if (!may_be(c, left, right->ops[i]))
            return reject(c, term, "names an operator that the pattern does not match there");
    *kind = (char)(hn_streq(name, ".") ? 0 : term->function->gives);
    for (hn_op op = HN_OP_UNKNOWN + 1; !*kind && op < HN_OP_COUNT; op++)
        *kind = (char)(may_be(c, left, op) ? attribute_kind(op, right->string) : 0);
    return *kind ? HONE_OK : reject(c, term, "is no attribute of what the pattern matches there");
}

/* Of a condition, or of an argument of a function. */
static hone_status find_kind(checker *c, const hn_term *term, char *kind)
{
    static const char plain_kinds[HN_TERM_LET + 1] = {[HN_TERM_NUMBER] = 'n',
                                                      [HN_TERM_SUM] = 'n',
                                                      [HN_TERM_PRODUCT] = 'n',
                                                      [HN_TERM_INTS] = 'l',
                                                      [HN_TERM_STRING] = 's'};
    *kind = 'v';
    if (term->kind == HN_TERM_NAME && term->name)
        return hn_streq(term->name, "root") ? HONE_OK : look_up(c, term->name, kind);
    if (term->kind == HN_TERM_FUNCTION)
        return check_function(c, term, kind);
    *kind = plain_kinds[term->kind];
    for (int i = 0; *kind && i < term->operand_count; i++)
        HN_TRY(expect_kind(c, term->operands[i], 'n'));
    return *kind ? HONE_OK : reject(c, term, "cannot be part of a condition");
}

static hone_status check_replacement(checker *c, const hn_term *term)
{
    char kind = 'v';
    if (term->kind == HN_TERM_FUNCTION)
        HN_TRY(check_function(c, term, &kind));
    if (term->kind == HN_TERM_CHOICE || term->kind == HN_TERM_STRING || kind == 'c' || kind == 's')
        return reject(c, term, "cannot be made");
    if (term->kind == HN_TERM_CALL && (term->any_op ? !term->like : term->op_count != 1))
        return reject(c, term, "does not say which operator to make");
    HN_TRY(look_up(c, term->kind == HN_TERM_NAME ? term->name : term->like, &kind));
    for (size_t i = 0; i < term->attrs.count; i++)
        if (term->attrs.items[i].value->kind != HN_TERM_STRING)
            HN_TRY(check_replacement(c, term->attrs.items[i].value));
    for (int i = 0; term->kind != HN_TERM_FUNCTION && i < term->operand_count; i++) {
        if (term->kind == HN_TERM_LET && i == 1)
            bind_name(c, term->name, 'v');
        HN_TRY(term->kind == HN_TERM_IF && i == 0 ? expect_kind(c, term->operands[i], 'c')
                                                  : check_replacement(c, term->operands[i]));
    }
    return HONE_OK;
}

hone_status hn_rule_check(hn_arena *arena, const hn_rule *rule, hone_error *err)
{
    checker c = {.kinds = {.arena = arena}, .err = err};
    const hn_term *condition = NULL, *replacement = NULL;
    if (!rule->to == !rule->build)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "a rule needs either a replacement or a builder");
    HN_TRY(hn_term_parse(arena, rule->from, &c.pattern, err));
    if (rule->when)
        HN_TRY(hn_term_parse(arena, rule->when, &condition, err));
    if (rule->to)
        HN_TRY(hn_term_parse(arena, rule->to, &replacement, err));
    HN_TRY(check_pattern(&c, c.pattern));
    if (hn_term_size(c.pattern) == 0)
        return reject(&c, c.pattern, "matches no node; a pattern needs an operator");
    if (condition)
        HN_TRY(expect_kind(&c, condition, 'c'));
    return replacement ? check_replacement(&c, replacement) : HONE_OK;
}
