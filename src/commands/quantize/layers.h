/* A quantizer as the layers that mixed precision chooses among, and the record of that choice. */
#ifndef HN_COMMANDS_QUANTIZE_LAYERS_H
#define HN_COMMANDS_QUANTIZE_LAYERS_H

#include "commands/common/testbed.h"
#include "quant/quantizer.h"
#include "search/mixed.h"

#define HN_KEPT_FOR_BUDGET "kept in float for the budget"

/* The layers are those that hn_quantizer_run() quantized in `scope`, whose arena holds the rest. */
hone_status hn_layers_open(const hn_quantizer *quantizer, const hn_options *options,
                           const hn_testbed *bed, const hn_quant_scope *scope, hn_layers *out,
                           hone_error *err);

/* Puts "search" into a quantization's record. */
void hn_put_mixing(json_t *quantization, const hn_mixing *mixing);

#endif
