/* The codes of weights that were rounded before. The candidates of a search mostly round the same
 * weights in the same way, and with GPTQ that takes far longer than the rest of quantizing. */
#ifndef HN_QUANT_ALGORITHMS_ROUNDED_H
#define HN_QUANT_ALGORITHMS_ROUNDED_H

#include "quant/layer.h"

typedef struct hn_rounded hn_rounded;

/* It lives as long as the arena, and forgets the oldest codes beyond `room` bytes. */
hn_rounded *hn_rounded_new(hn_arena *arena, uint64_t room);

/* As hn_round_matrix() and hn_round_static(). `rounded` may be NULL. */
const char *hn_round_matrix_once(hn_rounded *rounded, hn_arena *arena, hn_weight *weight,
                                 const hn_quant_recipe *recipe);
void hn_round_static_once(hn_rounded *rounded, hn_weight *weight, const hn_quant_recipe *recipe);

#endif
