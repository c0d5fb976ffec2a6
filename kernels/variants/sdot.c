#include "variants/neon.h"

#define VARIANT hk_sdot
#define VARIANT_NAME "sdot"

#include "micro/all.h"
