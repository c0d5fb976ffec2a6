/* A quantizer as the layers that mixed precision chooses among. */
#ifndef HN_COMMANDS_QUANTIZE_LAYERS_H
#define HN_COMMANDS_QUANTIZE_LAYERS_H

#include "commands/quantize/calibrate.h"

/* The layers are those that hn_quantizer_run() quantized in `scope`. */
hone_status hn_layers_open(const hn_quantize_job *job, const hn_testbed *bed,
                           const hn_quantizer *quantizer, const hn_quant_scope *scope, bool widens,
                           hn_layers *out, hone_error *err);

#endif
