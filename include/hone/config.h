/* Build configs, which hone_build() reads by the option "config". */
#ifndef HONE_CONFIG_H
#define HONE_CONFIG_H

#include "hone.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Turns the options of a build into a config, and runs nothing. The text form of the result is the
 * file to save. Unless `model` is NULL, the sizes in the options are checked against it. */
HONE_API hone_status hone_config(const hone_model *model, const hone_options *options,
                                 hone_result **result, hone_error *err);

#ifdef __cplusplus
}
#endif

#endif
