/* A verdict as it appears in every result. */
#ifndef HN_COMMANDS_COMMON_COMPARISON_H
#define HN_COMMANDS_COMMON_COMPARISON_H

#include "base/document.h"
#include "quality/verdict.h"

/* Adds "name", "within_budget" and the figures. */
void hn_put_difference(json_t *output, const hn_difference *difference, bool within_budget);

/* Adds "within_budget", "summary", "measures", "outputs" and the conditions that they hold under.
 */
void hn_put_comparison(json_t *object, const hn_judge *judge, const hn_verdict *verdict);

#endif
