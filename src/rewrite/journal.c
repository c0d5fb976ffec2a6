#include "rewrite/journal.h"

bool hn_changes_include(const hn_changes *changes, int capability)
{
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].rule->capability == capability)
            return true;
    return false;
}

hn_journal hn_journal_new(hn_arena *arena)
{
    return (hn_journal){.arena = arena, .limit = SIZE_MAX};
}

bool hn_journal_admit(hn_journal *journal, const hn_rule *rule, const hn_value *value)
{
    if (journal->changes.count >= journal->limit)
        return false;
    const char *name = value ? value->name : "";
    for (size_t i = 0; journal->banned && i < journal->banned->count; i++) {
        const hn_change *ban = &journal->banned->items[i];
        if (ban->rule == rule && (!ban->value || hn_streq(ban->value, name)))
            return false;
    }
    const char *node = value && value->producer ? value->producer->name : "";
    hn_change change = {rule, hn_strdup(journal->arena, name), hn_strdup(journal->arena, node)};
    HN_PUSH(journal->arena, journal->changes, change);
    return true;
}
