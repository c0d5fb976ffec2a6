/* The gate that every change to a model passes, and the record of those that did.
 *
 * Changes come in a fixed order, so stopping after the first n is repeatable: that is how a wrong
 * one is found. It is then banned by its rule and the name of the value that it replaced. */
#ifndef HN_REWRITE_JOURNAL_H
#define HN_REWRITE_JOURNAL_H

#include "rewrite/rule.h"

typedef struct hn_change {
    const hn_rule *rule;
    const char *value; /* the name of what it replaced; in a ban, NULL for anywhere */
    const char *node;  /* the name of that value's producer, or "" */
} hn_change;

typedef HN_VEC(hn_change) hn_changes;

/* Whether any is by a rule of that capability. */
bool hn_changes_include(const hn_changes *changes, int capability);

typedef struct hn_journal {
    hn_arena *arena;
    size_t limit;             /* later changes are turned away */
    const hn_changes *banned; /* may be NULL */
    hn_changes changes;
} hn_journal;

/* Without a limit or a ban. */
hn_journal hn_journal_new(hn_arena *arena);

/* Whether the change may be made. If so it is recorded, and must be made. `value` may be NULL for a
 * change to the whole model. */
bool hn_journal_admit(hn_journal *journal, const hn_rule *rule, const hn_value *value);

#endif
