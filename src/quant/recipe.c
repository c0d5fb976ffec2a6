#include "quant/recipe.h"

const char *const hn_precision_names[HN_PRECISION_COUNT] = {
    "auto", "fp32", "int8", "w8a8", "w8a16", "int16", "dynamic", "fp16", "int4"};
