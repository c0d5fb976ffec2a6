/* The rule syntax, parsed. Patterns, conditions and replacements share it. */
#ifndef HN_REWRITE_SYNTAX_H
#define HN_REWRITE_SYNTAX_H

#include "rewrite/rule.h"

enum { HN_MOST_OPERANDS = 12, HN_MOST_FACTORS = 6, HN_MOST_OPS = 12 };

typedef enum hn_term_kind {
    HN_TERM_NAME,    /* x   #w   bias?   #bias or 0   _ */
    HN_TERM_NUMBER,  /* 0.5 */
    HN_TERM_INTS,    /* [0, 2, 1] */
    HN_TERM_STRING,  /* 'tanh' */
    HN_TERM_CALL,    /* Conv|ConvTranspose<group = 1>(x, ...) */
    HN_TERM_SUM,     /* a + b - c */
    HN_TERM_PRODUCT, /* a * b / c */
    HN_TERM_CHOICE,  /* (a | b) */
    /* Not in patterns: */
    HN_TERM_FUNCTION, /* rank(x)   a && b   conv.group */
    HN_TERM_IF,       /* if a then b else c */
    HN_TERM_LET       /* name = a; b */
} hn_term_kind;

/* A row of functions.inc, which explains the letters. */
typedef struct hn_builtin {
    const char *name, *takes;
    char gives;
    int line; /* of the row */
} hn_builtin;

const hn_builtin *hn_builtin_find(const char *name);          /* NULL if there is none */
char hn_builtin_takes(const hn_builtin *function, int index); /* 0 past the last */

typedef struct hn_term hn_term;

typedef struct hn_term_attr {
    const char *name;
    const hn_term *value;
} hn_term_attr;

struct hn_term {
    hn_term_kind kind;
    const char *name; /* of a name or a let, NULL for `_`; on any other term its label, or NULL */
    hn_bytes source;  /* as written */

    bool constant, optional, has_default; /* of a name */
    double number;                        /* a number, or a name's default */
    const char *string;
    HN_VEC(int64_t) ints;
    const hn_builtin *function;

    /* A call matches any of its operators, or any that has one of the traits. */
    hn_op ops[HN_MOST_OPS];
    int op_count;
    unsigned traits;
    bool any_op, open_ended;
    const char *like; /* the bound name whose producer lends its attributes */
    HN_VEC(hn_term_attr) attrs;

    const hn_term *operands[HN_MOST_OPERANDS];
    int operand_count;
    unsigned inverted; /* bit n: operand n is subtracted, or divides */
};

/* The arguments of "%.*s" that show a term as it was written. */
#define HN_SOURCE(term) (int)(term)->source.size, (const char *)(term)->source.data

hone_status hn_term_parse(hn_arena *arena, const char *text, const hn_term **out, hone_error *err);

/* Finds the mistakes in a rule's texts that show without a model. */
hone_status hn_rule_check(hn_arena *arena, const hn_rule *rule, hone_error *err);

/* Whether a call stands for the operator. */
bool hn_term_calls(const hn_term *term, hn_op op);

/* Whether a node of that operator could be the root of a match. */
bool hn_term_may_start_at(const hn_term *term, hn_op op);

/* The fewest nodes that a match can have. */
int hn_term_size(const hn_term *term);

#endif
