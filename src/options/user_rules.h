/* The user's own rewrite rules, each given as "PATTERN -> REPLACEMENT". */
#ifndef HN_OPTIONS_USER_RULES_H
#define HN_OPTIONS_USER_RULES_H

#include "options/setting.h"
#include "rewrite/journal.h"

/* Checks a rule, and makes `extra_rules` a table that ends with it. Its text is its name. */
hone_status hn_add_user_rule(const hn_setting *s);

/* Warns of each of the user's rules that is behind none of the changes. */
void hn_warn_of_idle_rules(const hn_options *options, const hn_changes *changes);

#endif
