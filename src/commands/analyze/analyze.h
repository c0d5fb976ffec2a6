/* The analyze stage: what each provider makes of each node, and what the optimizer could fuse. */
#ifndef HN_COMMANDS_ANALYZE_ANALYZE_H
#define HN_COMMANDS_ANALYZE_ANALYZE_H

#include "base/document.h"
#include "options/options.h"

/* `result` is the whole of analyze_result.json. Its "optim_config" is the optimizer config that the
 * model still calls for, such as {"gelu_fusion": true}, and "passed" says whether the providers
 * asked for can run the model. */
hone_status hn_analyze(const hn_model *model, const hn_options *options, json_t *result,
                       hone_error *err);

#endif
