/* Opening the testbed on which quantized models and a build's candidates are judged. */
#ifndef HN_COMMANDS_COMMON_TESTBED_H
#define HN_COMMANDS_COMMON_TESTBED_H

#include "commands/common/judgement.h"
#include "search/testbed.h"

enum { HN_MOST_TO_FIT = 1024 }; /* unless the user says how many samples */

/* Fills `bed`, which is zeroed but for its schedule. New models are loaded on the CPU, and the
 * original on `reference`. That the original cannot be run is a failure only if the user gave a
 * budget, samples or a runtime that would then go unused. It needs closing even after a failure. */
hone_status hn_testbed_open(const hn_bench *given, const hn_budget *budget,
                            const hn_model *original, hn_provider reference, hn_sample_use use,
                            hn_testbed *bed, hone_error *err);

void hn_testbed_close(hn_testbed *bed); /* accepts a zeroed one */

hn_judgement hn_testbed_judgement(const hn_testbed *bed, const hn_verdict *verdict);

/* Unless the user says how many samples. */
enum { HN_MOST_TO_JUDGE = 64 };

#endif
