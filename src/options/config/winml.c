/* The keys that only winml's configs have: other names for hone's options, and unused ones. */
#include "options/config/keys.h"

const hn_extra_key hn_winml_keys[] = {
    {"skip_optimize", .option = "no-optimize"},
    {"quant.activation_symmetric", .option = "symmetric"},
    {"quant.rtn_block_size", .option = "block-size"},
    {"quant.samples", .option = "samples"},
    {"quant.seed", .option = "seed"},
    {"quant.task", .option = "task"},
    {"quant.model_id", .option = "model-id"},
    {"quant.dataset_name", .option = "dataset"},
    {"quant.fp16_op_block_list", HN_KEY_BLOCK_LIST, "op-types"},
    {"ep_config.execution_provider", .option = "ep"},

    {"quant.rtn_bits", .role = HN_KEY_OWN},
    {"quant.fp16_keep_io_types", .role = HN_KEY_OWN},

    {"export", .role = HN_KEY_UNUSED},
    {"loader", .role = HN_KEY_UNUSED},
    {"eval", .role = HN_KEY_UNUSED},
    {"auto", .role = HN_KEY_UNUSED},
    {"quant.weight_symmetric", .role = HN_KEY_UNUSED},
    {"quant.save_calibration", .role = HN_KEY_UNUSED},
    {"quant.distribution", .role = HN_KEY_UNUSED},
    {"quant.model_name", .role = HN_KEY_UNUSED},
    {"quant.model_type", .role = HN_KEY_UNUSED},
    {"quant.rtn_symmetric", .role = HN_KEY_UNUSED},
    {"quant.rtn_accuracy_level", .role = HN_KEY_UNUSED},
    {"compile.verbose", .role = HN_KEY_UNUSED},
    {"compile.ep_device", .role = HN_KEY_UNUSED},
    {"ep_config.provider_option_file_keys", .role = HN_KEY_UNUSED},
    {"ep_config.compiler", .role = HN_KEY_UNUSED},
    {"ep_config.qnn_sdk_root", .role = HN_KEY_UNUSED},
    {0},
};
