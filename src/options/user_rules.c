#include "options/user_rules.h"

#include "rewrite/syntax.h"

enum { MOST_RULES = 256 };

typedef struct {
    hn_arena *arena;
    hn_map bound; /* the names in the pattern */
    hone_error *err;
} checker;

static hone_status refuse_term(const checker *c, const hn_term *term, const char *problem)
{
    return hn_fail(c->err, HONE_ERROR_ARGUMENT, "`%.*s` %s", (int)term->source.size,
                   (const char *)term->source.data, problem);
}

static void bind(checker *c, const hn_term *term)
{
    if (term->name)
        *hn_map_slot(&c->bound, hn_bytes_of(term->name)) = c;
}

static hone_status check_pattern(checker *c, const hn_term *term)
{
    if (term->kind == HN_TERM_INTS || term->kind == HN_TERM_STRING)
        return refuse_term(c, term, "can only be an attribute in a pattern, as in <axes = [1]>");
    bind(c, term);
    for (size_t i = 0; i < term->attrs.count; i++) {
        const hn_term *value = term->attrs.items[i].value;
        if (value->operand_count || value->kind == HN_TERM_CALL)
            return refuse_term(c, value, "is no name, number, list or string");
        bind(c, value);
    }
    for (int i = 0; i < term->operand_count; i++)
        HN_TRY(check_pattern(c, term->operands[i]));
    return HONE_OK;
}

static hone_status check_bound(const checker *c, const char *name)
{
    if (!name || hn_map_get(&c->bound, hn_bytes_of(name)))
        return HONE_OK;
    return hn_fail(c->err, HONE_ERROR_ARGUMENT, "the pattern has no name '%s'", name);
}

static hone_status check_replacement(const checker *c, const hn_term *term)
{
    if (term->kind == HN_TERM_CHOICE || term->kind == HN_TERM_STRING)
        return refuse_term(c, term, "cannot be made");
    if (term->kind == HN_TERM_CALL && (term->any_op ? !term->like : term->op_count != 1))
        return refuse_term(c, term, "does not say which operator to make");
    HN_TRY(check_bound(c, term->kind == HN_TERM_NAME ? term->name : term->like));
    for (size_t i = 0; i < term->attrs.count; i++)
        if (term->attrs.items[i].value->kind != HN_TERM_STRING)
            HN_TRY(check_replacement(c, term->attrs.items[i].value));
    for (int i = 0; i < term->operand_count; i++)
        HN_TRY(check_replacement(c, term->operands[i]));
    return HONE_OK;
}

static hone_status check_rule(checker *c, const hn_rule *rule)
{
    const hn_term *pattern, *replacement;
    HN_TRY(hn_term_parse(c->arena, rule->from, &pattern, c->err));
    HN_TRY(hn_term_parse(c->arena, rule->to, &replacement, c->err));
    HN_TRY(check_pattern(c, pattern));
    if (hn_term_size(pattern) == 0)
        return refuse_term(c, pattern, "matches no node; a pattern needs an operator");
    return check_replacement(c, replacement);
}

hone_status hn_add_user_rule(const hn_setting *s)
{
    const char *text = hn_strdup(s->arena, s->value), *arrow = strstr(text, "->");
    if (!arrow)
        return hn_refuse_setting(s, "PATTERN -> REPLACEMENT, such as 'Neg(Neg(x)) -> x'");
    hn_bytes pattern = {(const uint8_t *)text, (size_t)(arrow - text)};
    hn_rule rule = {.name = text,
                    .capability = HN_CAP_USER_RULES,
                    .flags = HN_KEEPS_SHAPE,
                    .from = hn_string_from(s->arena, pattern),
                    .to = arrow + 2 + strspn(arrow + 2, " ")};
    checker c = {s->arena, {.arena = s->arena}, s->err};
    if (check_rule(&c, &rule) != HONE_OK)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--rule: %s", hn_message(s->err));
    HN_VEC(hn_rule) table = {0}; /* a new one, since copies of the options share the old */
    for (const hn_rule *earlier = s->options->extra_rules; earlier && earlier->name; earlier++)
        HN_PUSH(s->arena, table, *earlier);
    if (table.count == MOST_RULES)
        return hn_fail(s->err, HONE_ERROR_ARGUMENT, "--rule takes at most %d rules", MOST_RULES);
    HN_PUSH(s->arena, table, rule);
    HN_PUSH(s->arena, table, (hn_rule){0});
    s->options->extra_rules = table.items;
    return HONE_OK;
}

void hn_warn_of_idle_rules(const hn_options *options, const hn_changes *changes)
{
    for (const hn_rule *rule = options->extra_rules; rule && rule->name; rule++) {
        bool idle = rule->capability == HN_CAP_USER_RULES;
        for (size_t i = 0; idle && i < changes->count; i++)
            idle = changes->items[i].rule != rule;
        if (idle)
            hn_log(&options->logger, HONE_LOG_WARNING, "optimize",
                   "rule '%s' changed nothing; --why user-rules says where it comes close",
                   rule->name);
    }
}
