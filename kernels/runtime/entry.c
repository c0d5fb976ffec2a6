/* All that the shared library exports. */
#include "operators.h"
#include "register.h"

#ifdef _WIN32
#include <windows.h>
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

/* That of ONNX Runtime 1.17, the first that lends its threads. */
enum { API_VERSION = 17 };

/* ONNX Runtime looks for this. */
EXPORTED OrtStatus *ORT_API_CALL RegisterCustomOps(OrtSessionOptions *options,
                                                   const OrtApiBase *base);

/* The newest that it runs. hone knows the library by this. */
EXPORTED int hone_kernels_version(void);

OrtStatus *ORT_API_CALL RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base)
{
#ifdef _WIN32
    static const wchar_t here = 0;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &here, &(HMODULE){NULL});
#endif
    const OrtApi *api = base->GetApi(API_VERSION);
    return api ? hk_register(options, api)
               : base->GetApi(1)->CreateStatus(ORT_FAIL,
                                               "hone's kernels need a newer ONNX Runtime");
}

int hone_kernels_version(void)
{
    return HK_VERSION;
}
