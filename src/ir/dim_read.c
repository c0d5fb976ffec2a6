/* Reading a dimension out: as a number at given sizes, or as text. */
#include <inttypes.h>

#include "base/checked.h"
#include "ir/dim_terms.h"

static bool evaluate_symbol(const symbol *s, hn_size_fn *size_of, void *user, int64_t *out)
{
    if (s->kind == NAMED)
        return size_of(user, s->name, out);
    int64_t a, b;
    if (s->kind == UNKNOWN || !hn_dim_evaluate(s->a, size_of, user, &a) ||
        !hn_dim_evaluate(s->b, size_of, user, &b) || (s->kind == FLOOR_DIV && b <= 0))
        return false;
    if (s->kind == FLOOR_DIV)
        *out = floor_quotient(a, b);
    else if (s->kind == BROADCAST)
        *out = a == 1 ? b : a;
    else
        *out = s->kind == MINIMUM ? smaller(a, b) : larger(a, b);
    return true;
}

bool hn_dim_evaluate(hn_dim dim, hn_size_fn *size_of, void *user, int64_t *out)
{
    *out = 0;
    for (int i = 0; i < term_count(dim); i++) {
        term t = term_at(dim, i);
        int64_t product = t.coefficient, factor;
        for (int k = 0; k < MOST_FACTORS && t.factors[k]; k++)
            if (!evaluate_symbol(t.factors[k], size_of, user, &factor) ||
                !hn_checked_mul(product, factor, &product))
                return false;
        if (!hn_checked_add(*out, product, out))
            return false;
    }
    return true;
}

static void print_symbol(hn_text *text, const symbol *s)
{
    static const char *const functions[] = {
        [FLOOR_DIV] = "div", [MINIMUM] = "min", [MAXIMUM] = "max", [BROADCAST] = "broadcast"};
    if (s->kind == NAMED) {
        hn_text_add(text, s->name);
        return;
    }
    hn_text_printf(text, "%s(", functions[s->kind]);
    hn_dim_print(text, s->a);
    hn_text_add(text, ", ");
    hn_dim_print(text, s->b);
    hn_text_add(text, ")");
}

void hn_dim_print(hn_text *text, hn_dim dim)
{
    if (hn_dim_has_unknown(dim)) {
        hn_text_add(text, "?");
        return;
    }
    for (int i = 0; i < term_count(dim); i++) {
        term t = term_at(dim, i);
        if (i > 0 && t.coefficient == 0)
            continue;
        hn_text_add(text, t.coefficient < 0 ? "-" : i > 0 ? "+" : "");
        for (int k = 0; k < MOST_FACTORS && t.factors[k]; k++) {
            hn_text_add(text, k > 0 ? "*" : "");
            print_symbol(text, t.factors[k]);
        }
        uint64_t size = t.coefficient < 0 ? -(uint64_t)t.coefficient : (uint64_t)t.coefficient;
        if (size != 1 || !t.factors[0])
            hn_text_printf(text, "%s%" PRIu64, t.factors[0] ? "*" : "", size);
    }
}

const char *hn_dim_string(hn_arena *arena, hn_dim dim)
{
    if (hn_dim_name(dim))
        return hn_dim_name(dim);
    hn_text text = {.arena = arena};
    hn_dim_print(&text, dim);
    return hn_text_string(&text);
}
