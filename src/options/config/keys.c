#include "options/config/keys.h"

#include "ops/schema.h"

enum {
    SEARCHED = 1 << HN_PRECISION_AUTO,
    CALIBRATED = 1 << HN_PRECISION_INT8 | 1 << HN_PRECISION_W8A8 | 1 << HN_PRECISION_W8A16 |
                 1 << HN_PRECISION_INT16,
    DYNAMIC = 1 << HN_PRECISION_DYNAMIC,
    HALF = 1 << HN_PRECISION_FP16,
    BLOCKED = 1 << HN_PRECISION_INT4,
    LOWERED = SEARCHED | CALIBRATED | DYNAMIC | HALF | BLOCKED,
};

const hn_config_key hn_config_keys[] = {
    {"", "config_version", HN_KEY_OWN, .read_only = true},
    {"", "export", .kind = HN_KEY_FOREIGN},
    {"", "loader", .kind = HN_KEY_FOREIGN},
    {"", "eval", .kind = HN_KEY_FOREIGN},
    {"", "auto", .kind = HN_KEY_FOREIGN},
    {"", "target", .kind = HN_KEY_SECTION},
    {"", "inputs", .kind = HN_KEY_SECTION},
    {"", "budget", .kind = HN_KEY_SECTION},
    {"", "search", .kind = HN_KEY_SECTION},
    {"", "optim", .kind = HN_KEY_SECTION},
    {"", "skip_optimize", HN_KEY_SWITCH, "no-optimize", .read_only = true},
    {"", "optim_level", HN_KEY_TEXT, .option = "level"},
    {"", "opset", HN_KEY_INTEGER, .option = "opset"},
    {"", "max_optim_iterations", HN_KEY_INTEGER, .option = "max-optim-iterations"},
    {"", "avoid_ops", HN_KEY_TEXTS, .option = "avoid-ops"},
    {"", "rules", HN_KEY_TEXTS, .option = "rule"},
    {"", "quant", .kind = HN_KEY_SECTION},
    {"", "compile", .kind = HN_KEY_SECTION},
    {"", "external_data", HN_KEY_SWITCH, .option = "external-data"},
    {"", "origin", HN_KEY_OWN, .read_only = true},
    /* What `hone config --json` prints beside the config. */
    {"", "command", HN_KEY_OWN, .read_only = true},
    {"", "passed", HN_KEY_OWN, .read_only = true},

    {"target", "provider", HN_KEY_TEXT, .option = "ep"},
    {"target", "device", HN_KEY_TEXT, .option = "device"},
    {"target", "provider_options", HN_KEY_PAIRS, .option = "ep-options"},
    {"target", "libraries", HN_KEY_PATHS, .option = "ep-library"},
    {"target", "threads", HN_KEY_INTEGER, .option = "threads"},

    {"inputs", "data", HN_KEY_PATH, .option = "input-data"},
    {"inputs", "labels", HN_KEY_PATH, .option = "labels"},
    {"inputs", "samples", HN_KEY_INTEGER, .option = "samples"},
    {"inputs", "generate_missing", HN_KEY_SWITCH, .option = "generate-missing"},
    {"inputs", "seed", HN_KEY_INTEGER, .option = "seed"},
    {"inputs", "dims", HN_KEY_PAIRS, .option = "dim"},
    {"inputs", "shapes", HN_KEY_PAIRS, .option = "shape"},
    {"inputs", "resize", HN_KEY_INTEGER, .option = "resize"},
    {"inputs", "color", HN_KEY_TEXT, .option = "color"},
    {"inputs", "layout", HN_KEY_TEXT, .option = "layout"},
    {"inputs", "scale", HN_KEY_NUMBERS, .option = "scale"},
    {"inputs", "mean", HN_KEY_NUMBERS, .option = "mean"},
    {"inputs", "std", HN_KEY_NUMBERS, .option = "std"},

    {"budget", "max_kl", HN_KEY_REAL, .option = "max-kl"},
    {"budget", "max_binary_kl", HN_KEY_REAL, .option = "max-binary-kl"},
    {"budget", "max_embedding_error", HN_KEY_REAL, .option = "max-embedding-error"},
    {"budget", "max_quantity_error", HN_KEY_REAL, .option = "max-quantity-error"},
    {"budget", "max_rank_error", HN_KEY_REAL, .option = "max-rank-error"},
    {"budget", "max_changed", HN_KEY_REAL, .option = "max-changed"},
    {"budget", "min_cosine", HN_KEY_REAL, .option = "min-cosine"},
    {"budget", "max_accuracy_drop", HN_KEY_REAL, .option = "max-accuracy-drop"},
    {"budget", "output_kinds", HN_KEY_PAIRS, .option = "output-kind"},

    {"search", "goal", HN_KEY_TEXT, .option = "goal"},
    {"search", "time_limit", HN_KEY_INTEGER, .option = "time-limit"},

    {"quant", "mode", .kind = HN_KEY_OWN},
    {"quant", "weight_type", HN_KEY_TEXT, "weight-type", .precisions = CALIBRATED | DYNAMIC},
    {"quant", "activation_type", HN_KEY_TEXT, "activation-type", .precisions = CALIBRATED},
    {"quant", "calibration_method", HN_KEY_TEXT, "method", .precisions = CALIBRATED},
    {"quant", "percentile", HN_KEY_REAL, "percentile", .precisions = CALIBRATED},
    {"quant", "per_channel", HN_KEY_SWITCH, "per-channel", .precisions = CALIBRATED},
    {"quant", "symmetric", HN_KEY_SWITCH, "symmetric", .precisions = CALIBRATED},
    {"quant", "activation_symmetric", HN_KEY_SWITCH, "symmetric", CALIBRATED, true},
    {"quant", "bias_correction", HN_KEY_SWITCH, "bias-correction", .precisions = CALIBRATED},
    {"quant", "short_names", HN_KEY_SWITCH, "short-names", .precisions = CALIBRATED},
    {"quant", "equalization", HN_KEY_SWITCH, "equalization", .precisions = LOWERED & ~HALF},
    {"quant", "reduce_range", HN_KEY_SWITCH, "reduce-range",
     .precisions = SEARCHED | CALIBRATED | DYNAMIC},
    {"quant", "block_size", HN_KEY_INTEGER, "block-size", .precisions = BLOCKED},
    {"quant", "rtn_block_size", HN_KEY_INTEGER, "block-size", BLOCKED, true},
    {"quant", "rtn_bits", HN_KEY_OWN, .read_only = true},
    {"quant", "op_types_to_quantize", HN_KEY_NAMES, "op-types", .precisions = LOWERED},
    {"quant", "nodes_to_exclude", HN_KEY_NAMES, "exclude-nodes", .precisions = LOWERED},
    {"quant", "fp16_op_block_list", HN_KEY_NAMES, "op-types", HALF, true},
    {"quant", "fp16_keep_io_types", HN_KEY_OWN, .read_only = true},
    {"quant", "calibration_samples", HN_KEY_INTEGER, "calibration-samples", .precisions = LOWERED},
    {"quant", "calibration_load_path", HN_KEY_PATHS, "calibration-load", .precisions = LOWERED},
    {"quant", "calibration_save_path", HN_KEY_PATH, "calibration-save", .precisions = LOWERED},
    {"quant", "samples", HN_KEY_INTEGER, "samples", .read_only = true},
    {"quant", "seed", HN_KEY_INTEGER, "seed", .read_only = true},
    {"quant", "weight_symmetric", .kind = HN_KEY_FOREIGN},
    {"quant", "save_calibration", .kind = HN_KEY_FOREIGN},
    {"quant", "distribution", .kind = HN_KEY_FOREIGN},
    {"quant", "task", .kind = HN_KEY_FOREIGN},
    {"quant", "model_id", .kind = HN_KEY_FOREIGN},
    {"quant", "model_name", .kind = HN_KEY_FOREIGN},
    {"quant", "model_type", .kind = HN_KEY_FOREIGN},
    {"quant", "dataset_name", .kind = HN_KEY_FOREIGN},
    {"quant", "rtn_symmetric", .kind = HN_KEY_FOREIGN},
    {"quant", "rtn_accuracy_level", .kind = HN_KEY_FOREIGN},

    {"compile", "ep_config", .kind = HN_KEY_SECTION},
    {"compile", "validate", .kind = HN_KEY_OWN},
    {"compile", "verbose", .kind = HN_KEY_FOREIGN},
    {"compile", "ep_device", .kind = HN_KEY_FOREIGN},

    /* winml also writes these straight into "compile". */
    {"ep_config", "provider", HN_KEY_TEXT, .option = "ep"},
    {"ep_config", "execution_provider", HN_KEY_TEXT, "ep", .read_only = true},
    {"ep_config", "device", HN_KEY_TEXT, .option = "device"},
    {"ep_config", "enable_ep_context", .kind = HN_KEY_OWN},
    {"ep_config", "embed_context", HN_KEY_SWITCH, .option = "embed"},
    {"ep_config", "provider_options", HN_KEY_PAIRS, .option = "ep-options"},
    {"ep_config", "provider_option_file_keys", .kind = HN_KEY_FOREIGN},
    {"ep_config", "compiler", .kind = HN_KEY_FOREIGN},
    {"ep_config", "qnn_sdk_root", .kind = HN_KEY_FOREIGN},
    {0},
};

const hn_config_key *hn_config_key_find(const char *section, const char *name)
{
    for (const hn_config_key *key = hn_config_keys; key->name; key++) {
        if (hn_streq(key->section, section) && hn_spells_name(name, key->name))
            return key;
    }
    return hn_streq(section, "compile") ? hn_config_key_find("ep_config", name) : NULL;
}

const char *hn_option_path(const char *option, const char *value)
{
    size_t name = strcspn(value, "=/");
    return hn_streq(option, "ep-library") && value[name] == '=' ? value + name + 1 : value;
}

size_t hn_key_name_size(const hn_config_key *key, const char *pair)
{
    bool at_first = hn_streq(key->option, "ep-options");
    return (size_t)((at_first ? strchr(pair, '=') : strrchr(pair, '=')) - pair);
}

hn_strings hn_other_op_types(hn_arena *arena, hn_strings op_types)
{
    hn_strings others = {0};
    for (hn_op op = HN_OP_UNKNOWN + 1; op < HN_OP_COUNT; op++) {
        bool named = false;
        for (size_t i = 0; i < op_types.count; i++)
            named |= hn_streq_nocase(op_types.items[i], hn_op_name(op));
        if (!named)
            HN_PUSH(arena, others, hn_op_name(op));
    }
    return others;
}
