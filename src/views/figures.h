/* A model's headline figures, for the views that set two models side by side. */
#ifndef HN_VIEWS_FIGURES_H
#define HN_VIEWS_FIGURES_H

#include "views/parts.h"

/* Shows a quantity with its unit. */
typedef const char *hn_shower(const hn_text *out, double value);

hn_shower hn_show_whole; /* "1,024" */
hn_shower hn_show_size;  /* "90.4 MB" */
hn_shower hn_show_large; /* "3.63 G" */

const char *hn_show_percent(const hn_text *out, double part, double whole); /* "12.5%", "<0.1%" */
const char *hn_show_change(const hn_text *out, double from, double to);     /* "-75%", "same" */

typedef struct hn_figure {
    const char *label;
    const char *within, *key; /* where it is in a summary; `within` may be NULL */
    hn_shower *show;
    bool is_headline;
} hn_figure;

extern const hn_figure hn_model_figures[]; /* up to one without a label */

double hn_figure_value(const hn_figure *figure, const json_t *summary); /* NaN if unknown */
const char *hn_show_figure(const hn_text *out, const hn_figure *figure, const json_t *summary);
const char *hn_show_precision(const json_t *summary);

/* "batch=1, sequence=128", or "" if the FLOPs assume no size. */
const char *hn_show_assumed_sizes(const hn_text *out, const json_t *summary);

#endif
