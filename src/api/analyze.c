#include "commands/analyze/analyze.h"

#include "api/handles.h"
#include "runtime/providers.h"

static hone_status analyze(const hone_model *model, const hn_options *options, hone_result *made,
                           hone_error *err)
{
    HN_TRY(hn_plugins_exist(made->arena, options->target.libraries, err));
    if (options->optim_config)
        HN_TRY(hn_check_write(options->guard, options->optim_config, true, err));
    HN_TRY(hn_analyze(model->current, options, made->document, err));
    if (!options->optim_config)
        return HONE_OK;
    const char *config = hn_document_print(made->arena, hn_get(made->document, "optim_config"));
    hn_put_string(made->document, "optim_config_file", options->optim_config);
    return hn_guarded_write(options->guard, options->optim_config, hn_bytes_of(config), err);
}

hone_status hone_analyze(const hone_model *model, const hone_options *options, hone_result **result,
                         hone_error *err)
{
    HN_ENTER_STAGE(model, result, err);
    hone_result *made = hn_result_begin("analyze", hn_view_analyze);
    hn_options guarded = hn_result_guard(made, model, NULL, options);
    hone_status status = analyze(model, &guarded, made, err);
    return HN_LEAVE(hn_result_finish(status, made, result));
}
