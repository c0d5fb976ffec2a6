/* `hone inspect`: what a model holds, and how it differs from another. */
#ifndef HN_COMMANDS_INSPECT_INSPECT_H
#define HN_COMMANDS_INSPECT_INSPECT_H

#include "base/document.h"
#include "base/log.h"
#include "ir/sizes.h"
#include "views/view.h"

typedef struct hn_inspect_request {
    const hn_sizes *sizes; /* never NULL */
    bool nodes, shapes, check, text;
    const hn_logger *logger; /* may be NULL */
} hn_inspect_request;

/* Reads no weights, so it takes no longer for a large model. Returns false if `check` finds it
 * invalid. */
bool hn_inspect(const hn_model *model, hn_inspect_request request, json_t *result);

/* What changes from `model` to `other`. Returns whether nothing does. */
bool hn_diff(const hn_model *model, const hn_model *other, hn_inspect_request request,
             json_t *result);

typedef struct hn_model_bulk {
    double nodes, bytes;
    double flops; /* of the nodes that can be counted; NaN if it is too large to write */
} hn_model_bulk;

/* What hn_inspect() writes without any of its flags. Returns three of those figures. */
hn_model_bulk hn_summarize(const hn_model *model, const hn_sizes *sizes, json_t *result);

hn_view hn_view_inspect, hn_view_diff;

#endif
