/* The figures that several results have, as JSON. */
#ifndef HN_COMMANDS_COMMON_JSON_H
#define HN_COMMANDS_COMMON_JSON_H

#include "base/document.h"
#include "commands/common/judgement.h"
#include "measure/benchmark.h"

/* Adds "name", "within_budget" and the figures. */
void hn_put_difference(json_t *output, const hn_difference *difference, bool within_budget);

/* An object with "within_budget", "summary", "measures", "outputs" and their conditions. */
void hn_put_judgement(json_t *parent, const char *key, const hn_judgement *judgement);

void hn_put_metric(json_t *parent, hn_metric metric);
void hn_put_scores(json_t *object, const hn_scores *scores); /* the reference's is "before" */

/* Adds "on_provider", if that was tried. */
void hn_put_provider_check(json_t *result, const hn_provider_check *check);

/* Adds "generated_inputs", and as "generated" those that were added to a user's samples. */
void hn_put_generated(json_t *object, const hn_samples *samples);

/* Adds "latency_ms" and the other figures of a run. */
void hn_put_timing(json_t *object, const hn_timing *timing);

void hn_put_speedup(json_t *parent, const char *key, hn_speedup speedup, hn_speed_verdict verdict);

void hn_put_inputs(json_t *parent, const hn_record *inputs); /* their types, as "inputs" */

/* Adds "nodes" and "bytes". */
void hn_put_size(json_t *object, const hn_model *model);

#endif
