/* Parts that several views share. */
#ifndef HN_VIEWS_PARTS_H
#define HN_VIEWS_PARTS_H

#include "views/view.h"

/* The strings of an array, between commas. */
const char *hn_show_list(const hn_text *out, const json_t *array);

/* The first few places "at" which a rule or a capability fires. */
void hn_print_places(hn_text *out, const json_t *rule);
/* The median of a record's "latency_ms". */
const char *hn_show_latency(const hn_text *out, const json_t *record);
/* "8 generated samples", from a "comparison". */
const char *hn_show_samples(const hn_text *out, const json_t *comparison);

/* "2 of 256 answers change (KL 0.003, limit 0.01) on 256 samples", from the same. */
const char *hn_show_closeness(const hn_text *out, const json_t *comparison);
/* "34%", from the same or from a candidate. */
const char *hn_show_budget_used(const hn_text *out, const json_t *record);
/* The kind of each output. */
void hn_print_kinds(hn_text *out, const json_t *comparison);

/* One output's name, max error, mean error, cosine, SQNR and top-1 agreement. */
enum { HN_DIFFERENCE_CELLS = 6 };
void hn_show_difference(const hn_text *out, const json_t *output, const char **cells);

/* Why an output fails its budget. */
const char *hn_show_shortfall(const hn_text *out, const json_t *output, double budget);

/* A row for each output of a "comparison", and what fails the budget. */
void hn_print_differences(hn_text *out, const json_t *comparison);

/* "2.10x faster", "1.30x slower" or "no difference", from a "speedup". */
const char *hn_show_speedup(const hn_text *out, const json_t *speedup);

/* Whether "no difference" only means that the runs were too noisy to show one. */
bool hn_speedup_is_vague(const json_t *speedup);

/* Whether the input's shape is among the "guessed" ones. */
bool hn_is_guessed(const json_t *timed_on, const char *input);

/* What it means for the times that the machine was "busy". */
const char *hn_show_busy(const json_t *timed_on);

/* The "threads" and "inputs" that a result's models were timed with. */
void hn_print_timed_on(hn_text *out, const json_t *result);

/* The recipe, what was "quantized", what was "left" and why, and what the range assumes. */
void hn_print_quantization(hn_text *out, const json_t *record);

/* The "accuracy" of a "comparison", if it has one. */
void hn_print_accuracy_change(hn_text *out, const json_t *comparison);

/* The "on_provider" of a result, if it has one. */
void hn_print_on_provider(hn_text *out, const json_t *result);

#endif
