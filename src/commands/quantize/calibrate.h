/* Where a quantizer's statistics come from: samples, files, or nowhere. */
#ifndef HN_COMMANDS_QUANTIZE_CALIBRATE_H
#define HN_COMMANDS_QUANTIZE_CALIBRATE_H

#include "commands/quantize/quantize.h"
#include "quant/quantizer.h"

/* Whether samples are to be run for statistics. */
bool hn_wants_calibration(const hn_quantize_job *job);

/* Fails on a flag that can do nothing without real samples. */
hone_status hn_check_statistics(const hn_quantize_job *job, hone_error *err);

/* Gives the quantizer its statistics, if it is to have any, and fills `made->calibration`. The
 * testbed need not be open unless hn_wants_calibration(). */
hone_status hn_calibrate(const hn_quantize_job *job, const hn_testbed *bed, hn_quantizer *quantizer,
                         hn_quantization *made, hone_error *err);

/* Gives the quantizer the statistics of just these samples. */
hone_status hn_recalibrate(const hn_quantize_job *job, const hn_testbed *bed, hn_picks picks,
                           hn_quantizer *quantizer, hone_error *err);

#endif
