/* NVIDIA's libraries as pip installs them, where the system's loader does not look. Once one is
 * loaded, a provider that asks for it by name gets it. */
#include "os/system.h"
#include "runtime/ort.h"

/* Each comes after those that it needs. The CUDA provider asks for some only as a model runs. */
static const char *const nvidia_libraries[] = {
    "libcudart.so.",         "libnvJitLink.so.",
    "libnvrtc-builtins.so.", "libnvrtc.so.",
    "libcublasLt.so.",       "libcublas.so.",
    "libcurand.so.",         "libcufft.so.",
    "libcudnn.so.",          "libnvinfer.so.",
    "libnvinfer_plugin.so.", "libnvonnxparser.so.",
    "libtensorrt_rtx.so.",   "libtensorrt_onnxparser_rtx.so."};

/* cuDNN asks for its parts by name, and Windows would not look for them beside it. */
static const char *const nvidia_dlls[] = {"cudart64_",
                                          "nvJitLink_",
                                          "nvrtc-builtins64_",
                                          "nvrtc64_",
                                          "cublasLt64_",
                                          "cublas64_",
                                          "curand64_",
                                          "cufft64_",
                                          "cudnn",
                                          "nvinfer_1",
                                          "nvinfer_plugin_",
                                          "nvonnxparser_",
                                          "tensorrt_rtx_",
                                          "tensorrt_onnxparser_rtx_"};

/* CUDA 12 has a folder for each library, such as nvidia/cublas/lib, and 13 has nvidia/cu13/lib. On
 * Windows those are nvidia/cublas/bin and nvidia/cu13/bin/x86_64. */
static void add_installed(hn_arena *arena, const char *site, hn_strings *paths)
{
    hn_strings packages = {0};
    hn_folder_find(arena, hn_path_join(arena, site, "nvidia"), "", &packages);
    for (size_t i = 0; i < packages.count; i++) {
        const char *folder = hn_path_join(arena, packages.items[i], HN_ON_WINDOWS ? "bin" : "lib");
        hn_folder_find(arena, folder, "", paths);
        hn_folder_find(arena, hn_path_join(arena, folder, "x86_64"), "", paths);
    }
    hn_folder_find(arena, hn_path_join(arena, site, "tensorrt_libs"), "", paths);
}

/* A copy that the system finds by itself is preferred, but Windows is never left to search. If none
 * loads, the provider will say what it misses. Loading needs a function to look up: malloc() is
 * found through any library, and a DLL stays loaded without it. */
static void load(const char *path)
{
    hn_any_function *any;
    if (HN_ON_WINDOWS || hn_library_function(hn_path_name(path), "malloc", &any, NULL) != HONE_OK)
        (void)hn_library_function(path, "malloc", &any, NULL);
}

void hn_ort_load_libraries(hn_arena *arena, const hn_runtime *runtime, hn_source source)
{
    const hn_known_provider *known = hn_known_provider_named(source.name);
    if (!known || !known->uses_cuda)
        return;
    hn_strings paths = {0}, sites = hn_ort_site_packages(arena, runtime);
    if (source.library)
        hn_folder_find(arena, hn_path_folder(arena, source.library), "", &paths);
    for (size_t i = 0; i < sites.count; i++)
        add_installed(arena, sites.items[i], &paths);
    const char *const *names = HN_ON_WINDOWS ? nvidia_dlls : nvidia_libraries;
    for (size_t i = 0; i < (HN_ON_WINDOWS ? HN_COUNT(nvidia_dlls) : HN_COUNT(nvidia_libraries));
         i++)
        for (size_t k = 0; k < paths.count; k++)
            if (hn_starts_with(hn_path_name(paths.items[k]), names[i]))
                load(paths.items[k]);
}
