/* Where a quantizer's statistics come from: samples, files, or nowhere. */
#ifndef HN_COMMANDS_QUANTIZE_CALIBRATE_H
#define HN_COMMANDS_QUANTIZE_CALIBRATE_H

#include "commands/common/testbed.h"
#include "quant/quantizer.h"

/* Whether samples are to be run for statistics. */
bool hn_wants_calibration(const hn_options *options, const hn_quant_recipe *recipe);

/* Gives the quantizer its statistics, if it is to have any, and puts "calibration" into `result`.
 * The testbed need not be open unless hn_wants_calibration(). */
hone_status hn_calibrate(hn_arena *arena, const hn_model *original, const hn_options *options,
                         const hn_testbed *bed, hn_quantizer *quantizer, json_t *result,
                         hone_error *err);

/* Gives the quantizer the statistics of just these samples. */
hone_status hn_recalibrate(hn_arena *arena, const hn_options *options, const hn_testbed *bed,
                           hn_picks picks, hn_quantizer *quantizer, hone_error *err);

#endif
