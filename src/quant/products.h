/* The layers whose weights dynamic int8 and int4 replace. */
#ifndef HN_QUANT_PRODUCTS_H
#define HN_QUANT_PRODUCTS_H

#include "quant/calibration.h"

/* The inputs of the products with a constant matrix, by channel. */
hn_watches hn_product_watches(hn_arena *arena, const hn_model *model);

#endif
