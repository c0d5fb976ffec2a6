#include "hone/config.h"

#include "api/handles.h"
#include "options/config/write.h"

hone_status hone_config(const hone_model *model, const hone_options *options, hone_result **result,
                        hone_error *err)
{
    hn_result_clear(result);
    HN_TRY(hn_model_settle(model, err));
    HN_ENTER(err);
    hone_result *made = hn_result_begin("config", hn_view_config);
    hn_options guarded = hn_result_guard(made, model, NULL, options);
    hone_status status =
        hn_config_make(model ? model->current : NULL, &guarded, made->document, err);
    made->config_folder = hn_path_absolute(made->arena, ".");
    return HN_LEAVE(hn_result_finish(status, made, result));
}
