/* An Einsum that is a batched product of matrices, where it borders on a Softmax. As a MatMul it
 * can become part of an attention. */
#include "passes/attention.h"

enum { LONGEST_TERM = 6 };

typedef struct {
    char left[LONGEST_TERM + 1], right[LONGEST_TERM + 1], result[LONGEST_TERM + 1];
} equation;

/* Reads distinct letters up to `end`, and returns what follows that. */
static const char *read_term(const char *text, const char *end, char *term)
{
    size_t length = 0;
    for (; text && *text && *text != *end; text++) {
        bool letter = hn_is_letter(*text);
        if (*text != ' ' && (!letter || length == LONGEST_TERM || strchr(term, *text)))
            return NULL;
        if (letter)
            term[length++] = *text;
    }
    return text && hn_starts_with(text, end) ? text + strlen(end) : NULL;
}

/* The one letter of `a` that `b` lacks, or 0. */
static char only_in(const char *a, const char *b)
{
    size_t at = strspn(a, b);
    return (char)(a[at] && !a[at + 1 + strspn(a + at + 1, b)] ? a[at] : 0);
}

static hn_value *rearranged(hn_patch *p, hn_value *value, const char *from, const char *to)
{
    int64_t perm[LONGEST_TERM];
    int rank = (int)strlen(from);
    for (int i = 0; i < rank; i++)
        perm[i] = strchr(from, to[i]) - from;
    return value ? hn_new_with_list(p, HN_OP_Transpose, value, "perm", perm, rank) : NULL;
}

static bool follows_softmax(const hn_value *value)
{
    const hn_node *guard = hn_made_by(value, HN_OP_Where), *cast = hn_made_by(value, HN_OP_Cast);
    return hn_made_by(guard ? hn_input(guard, 2) : cast ? hn_input(cast, 0) : value, HN_OP_Softmax);
}

static hn_value *as_matmul(hn_patch *p)
{
    equation e = {0};
    hn_value *a = hn_bound(p, "a"), *b = hn_bound(p, "b");
    const char *rest = read_term(hn_attr_string(p->root, "equation"), ",", e.left);
    if (!hn_can_fuse_attention(p) || !(follows_softmax(a) || hn_leads_to_softmax(p->result)) ||
        !read_term(read_term(rest, "->", e.right), "", e.result))
        return NULL;
    char row = only_in(e.left, e.right), column = only_in(e.right, e.left),
         inner = only_in(e.left, e.result);
    size_t rank = strlen(e.left), batch_rank = 0;
    if (!row || !column || !inner || inner == row || only_in(e.result, e.left) != column)
        return NULL;
    char batch[LONGEST_TERM + 1] = "";
    for (const char *letter = e.result; *letter; letter++)
        if (*letter != row && *letter != column)
            batch[batch_rank++] = *letter;
    if (hn_rank(a) != (int)rank || hn_rank(b) != (int)rank ||
        !hn_dim_same(hn_dim_at(a, (int)(strchr(e.left, inner) - e.left)),
                     hn_dim_at(b, (int)(strchr(e.right, inner) - e.right))))
        return NULL;
    hn_arena *scratch = hn_scratch(p);
    hn_let(p, "a", rearranged(p, a, e.left, hn_format(scratch, "%s%c%c", batch, row, inner)));
    hn_let(p, "b", rearranged(p, b, e.right, hn_format(scratch, "%s%c%c", batch, inner, column)));
    return rearranged(p, hn_emit(p, "MatMul(a, b)"),
                      hn_format(scratch, "%s%c%c", batch, row, column), e.result);
}

const hn_rule hn_einsum_rules[] = {
    {.name = "einsum-as-matmul",
     .capability = HN_CAP_ATTENTION_FUSION,
     .phase = HN_PHASE_FUSE,
     .from = "Einsum(a, b)",
     .build = as_matmul},
    {0},
};
