/* How far one model's outputs are from another's, and how often they are right. */
#ifndef HN_COMMANDS_EVAL_EVAL_H
#define HN_COMMANDS_EVAL_EVAL_H

#include "base/document.h"
#include "options/options.h"

hone_status hn_eval_compare(const hn_model *model, const hn_model *reference,
                            const hn_options *options, json_t *result, hone_error *err);

/* Adds only "per_layer", from the first `most_samples`. The models must take the same inputs. */
hone_status hn_eval_layers(const hn_model *model, const hn_model *reference,
                           const hn_options *options, size_t most_samples, json_t *result,
                           hone_error *err);

/* `reference` may be NULL. */
hone_status hn_eval_accuracy(const hn_model *model, const hn_model *reference,
                             const hn_options *options, json_t *result, hone_error *err);

#endif
