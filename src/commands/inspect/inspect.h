/* What a model holds. */
#ifndef HN_COMMANDS_INSPECT_INSPECT_H
#define HN_COMMANDS_INSPECT_INSPECT_H

#include "base/document.h"
#include "options/options.h"

/* Reads no weights, so it takes no longer for a large model. */
void hn_inspect(const hn_model *model, const hn_options *options, json_t *result);

/* The same without the lists that the options ask for. */
void hn_summarize(const hn_model *model, const hn_options *options, json_t *result);

/* What changes from `model` to `other`. "passed" is true if nothing does. */
void hn_diff(const hn_model *model, const hn_model *other, const hn_options *options,
             json_t *result);

#endif
