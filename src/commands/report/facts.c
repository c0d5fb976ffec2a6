/* What a report says in words. */
#include "commands/report/report.h"

static json_t *list_in(json_t *result, const char *key)
{
    return hn_get(result, key) ? hn_get(result, key) : hn_put_array(result, key);
}

void hn_report_set_verdict(json_t *result, bool passed, const char *headline)
{
    hn_put_bool(result, "passed", passed);
    hn_put_string(result, "headline", headline);
}

void hn_report_add_fact(json_t *result, const char *label, const char *text)
{
    json_t *fact = hn_put_object(list_in(result, "facts"), NULL);
    hn_put_string(fact, "label", label);
    hn_put_string(fact, "text", text);
}

void hn_report_add_unchecked(json_t *result, const char *text)
{
    hn_put_string(list_in(result, "unchecked"), NULL, text);
}

void hn_report_add_candidate(json_t *result, const char *name, json_t *figures, const char *outcome,
                             bool chosen)
{
    static const char *const shown[] = {"nodes",       "bytes",      "comparison",
                                        "budget_used", "latency_ms", "speedup"};
    json_t *candidate = hn_put_object(list_in(result, "candidates"), NULL);
    hn_put_string(candidate, "name", name);
    hn_put_string(candidate, "outcome", outcome);
    hn_put_bool(candidate, "chosen", chosen);
    for (size_t i = 0; i < HN_COUNT(shown); i++)
        hn_put_shared(candidate, shown[i], hn_get(figures, shown[i]));
}
