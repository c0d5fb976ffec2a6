/* Parts that several views share. */
#ifndef HN_VIEWS_PARTS_H
#define HN_VIEWS_PARTS_H

#include "views/view.h"

/* "batch=1, sequence=128", from an object of integers and the `sign` "=". */
const char *hn_show_members(const hn_text *out, const json_t *object, const char *sign);

/* The first few places "at" which a rule or a capability fires. */
void hn_print_places(hn_text *out, const json_t *rule);

/* Models */

/* One of the figures by which two models are set side by side. */
typedef struct hn_figure {
    const char *label;
    const char *path; /* in a model's summary */
    hn_unit *show;
    bool is_headline;
    bool is_work; /* counted at assumed sizes, and perhaps not for every node */
} hn_figure;

extern const hn_figure hn_model_figures[]; /* up to one without a label */

double hn_figure_value(const hn_figure *figure, const json_t *summary); /* NaN if unknown */
const char *hn_show_figure(const hn_text *out, const hn_figure *figure, const json_t *summary);

/* "-75%" or "same", from one summary to another. */
const char *hn_show_change(const hn_text *out, const hn_figure *figure, const json_t *before,
                           const json_t *after);

/* Comparisons */

/* "8 generated samples" */
const char *hn_show_samples(const hn_text *out, const json_t *comparison);

/* "2 of 256 answers change (KL 0.003, limit 0.01) on 256 samples" */
const char *hn_show_closeness(const hn_text *out, const json_t *comparison);

/* "34%", from a comparison or a candidate. */
const char *hn_show_budget_used(const hn_text *out, const json_t *record);

/* The output, or NULL if it has a "mismatch", since its figures then mean nothing. */
const json_t *hn_figures_of(const json_t *output);

/* Of a float output its top-1 agreement, and of another the share of equal elements. */
const char *hn_show_agreement(const hn_text *out, const json_t *output);

/* Why an output fails the budget of its comparison. */
const char *hn_show_shortfall(const hn_text *out, const json_t *comparison, const json_t *output);

/* The kind of each output. */
void hn_print_kinds(hn_text *out, const json_t *comparison);

/* A row for each output, and what fails the budget. */
void hn_print_differences(hn_text *out, const json_t *comparison);

/* The "accuracy", if the comparison has one. */
void hn_print_accuracy_change(hn_text *out, const json_t *comparison);

/* The "on_provider" of a result, if it has one. */
void hn_print_on_provider(hn_text *out, const json_t *result);

/* Timings */

/* "2.10x faster", "1.30x slower" or "no difference"; "" for NULL. */
const char *hn_show_speedup(const hn_text *out, const json_t *speedup);

/* Whether "no difference" only means that the runs were too noisy to show one. */
bool hn_speedup_is_vague(const json_t *speedup);

/* The "inputs" as "name: type", with a mark on those whose shape is "guessed". After `most` of
 * them, one more string counts the rest. */
hn_strings hn_show_inputs(const hn_text *out, const json_t *timed_on, size_t most);

/* What it means for the times that the machine was "busy". */
const char *hn_show_busy(const json_t *timed_on);

/* The "threads" and "inputs" that a result's models were timed with. */
void hn_print_timed_on(hn_text *out, const json_t *result);

#endif
