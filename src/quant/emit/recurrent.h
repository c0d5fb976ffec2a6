/* The way in for recurrent layers, in every integer precision. */
#ifndef HN_QUANT_EMIT_RECURRENT_H
#define HN_QUANT_EMIT_RECURRENT_H

#include "quant/algorithms/recurrent_layers.h"

/* Chooses, rounds, records and rewrites them. It comes after the other layers, whose algorithms
 * would otherwise meet nodes that are not inferred. */
void hn_quantize_recurrent(const hn_quant_job *job);

#endif
