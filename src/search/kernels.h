/* The search for a second model, with hone's own kernels, once the one to ship is chosen. */
#ifndef HN_SEARCH_KERNELS_H
#define HN_SEARCH_KERNELS_H

#include "search/search.h"

/* By what factor it must be faster than the model to ship. */
#define HN_GAIN_KERNELS 1.1

/* The last stage of each is the model with kernels. Beside it stand the original and, with the
 * library, the model to ship. */
typedef struct hn_kernel_figures {
    hn_measured with_library, without;
    double gains[HN_MOST_PHASES]; /* over the model to ship; NaN where nothing was timed */
} hn_kernel_figures;

/* Confirms and times the model both ways. */
hone_status hn_measure_kernels(hn_testbed *bed, hn_arena *arena, const hn_measured *shipped,
                               const hn_model *model, hn_kernel_figures *out, hone_error *err);

bool hn_kernels_keep_budget(const hn_testbed *bed, const hn_kernel_figures *figures, bool in_float);

/* Everything here lives as long as the search's arena. */
typedef struct hn_kernel_result {
    bool is_offered; /* else no model is worth writing */
    hn_search_result search;
    hn_kernel_figures figures;
} hn_kernel_result;

/* It never fails. The reason says why there is a model, or why none. */
void hn_search_kernels(hn_arena *arena, const hn_search_request *request, hn_maker maker,
                       hn_testbed *bed, const hn_search_result *shipped, hn_kernel_result *out);

#endif
