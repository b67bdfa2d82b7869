#include "compile/kernel_wrapper.hpp"

#include <fmt/format.h>

#include "compile/kernel_signature.hpp"

namespace gridrun {
namespace {

// This comes before the user's file, out of reach of its macros. It needs only C++17, nvcc's
// default. Signatures are constants in the library, so that they can be read without loading it.
constexpr std::string_view wrapper_prelude = R"(
#include <cuda_runtime.h>
#include <type_traits>
#include <utility>
struct __half;
struct __nv_bfloat16;

namespace gridrun_wrapper {
using Word = unsigned long long;

template <class T> constexpr Word element_code() {
  if constexpr (std::is_void_v<T>) return 'v';
  else if constexpr (std::is_enum_v<T>) return element_code<std::underlying_type_t<T>>();
  else if constexpr (std::is_same_v<T, __half>) return 'f' | 2 << 8;
  else if constexpr (std::is_same_v<T, __nv_bfloat16>) return 'h' | 2 << 8;
  else if constexpr (std::is_same_v<T, bool>) return 'b' | 1 << 8;
  else if constexpr (std::is_floating_point_v<T>) return 'f' | sizeof(T) << 8;
  else if constexpr (std::is_integral_v<T>) return (std::is_signed_v<T> ? 'i' : 'u') | sizeof(T) << 8;
  else return 'o';
}
template <class T> constexpr Word code_of = element_code<std::remove_cv_t<std::remove_all_extents_t<T>>>();
template <class T> constexpr Word parameter_code =
    code_of<std::remove_pointer_t<std::decay_t<T>>> | Word{std::is_pointer_v<std::decay_t<T>>} << 16;
template <class T> constexpr Word symbol_code = code_of<T> | Word{sizeof(T)} << 24;

template <Word Count> struct Table { Word marker, count, codes[Count + 1]; };
template <class Result, class... Parameters>
constexpr auto describe(Word marker, Result (*)(Parameters...)) {
  return Table<sizeof...(Parameters)>{marker, sizeof...(Parameters), {parameter_code<Parameters>...}};
}
template <class... Symbols> constexpr auto describe_symbols(Word marker) {
  return Table<sizeof...(Symbols)>{marker, sizeof...(Symbols), {symbol_code<Symbols>...}};
}

template <class Result, class... Parameters, std::size_t... I>
void call(Result (*function)(Parameters...), void** arguments, std::index_sequence<I...>) {
  function(*static_cast<std::decay_t<Parameters>*>(arguments[I])...);
}
template <class Result, class... Parameters>
void call(Result (*function)(Parameters...), void** arguments) {
  call(function, arguments, std::index_sequence_for<Parameters...>{});
}
}  // namespace gridrun_wrapper

#define GRIDRUN_EXPORT extern "C" __attribute__((visibility("default")))
static const void* gridrun_kernel_address();
)";

// The library has a CUDA runtime of its own, and only that one knows the kernel.
constexpr std::string_view wrapper_launcher = R"(
GRIDRUN_EXPORT int gridrun_inspect(unsigned long long* figures, const char** name) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, gridrun_kernel_address());
  figures[0] = attributes.numRegs;
  figures[1] = attributes.sharedSizeBytes;
  figures[2] = attributes.localSizeBytes;
  figures[3] = attributes.maxThreadsPerBlock;
#if CUDART_VERSION >= 12030
  cudaFuncGetName(name, gridrun_kernel_address());
#endif
  return status;
}
GRIDRUN_EXPORT int gridrun_reserve_shared(int bytes) {
  return cudaFuncSetAttribute(gridrun_kernel_address(), cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}
GRIDRUN_EXPORT int gridrun_launch(const unsigned long long* sizes, void** arguments, cudaStream_t stream) {
  return cudaLaunchKernel(gridrun_kernel_address(), dim3(sizes[0], sizes[1], sizes[2]),
                          dim3(sizes[3], sizes[4], sizes[5]), arguments, sizes[6], stream);
}
)";

std::string exported_table(std::string_view name, const std::string& value) {
  return fmt::format("GRIDRUN_EXPORT constexpr auto gridrun_{}_table = gridrun_wrapper::{};\n",
                     name, value);
}

std::string exported_signature(std::string_view name, std::uint64_t marker,
                               const std::string& function) {
  return exported_table(name, fmt::format("describe({}ULL, decltype(&{}){{}})", marker, function));
}

std::string exported_symbols(const std::vector<std::string>& symbols) {
  std::string types;
  std::string cases;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    types += fmt::format("{}decltype({})", i > 0 ? ", " : "", symbols[i]);
    cases += fmt::format(
        "  if (gridrun_index == {}) return cudaGetSymbolAddress(gridrun_address, {});\n", i,
        symbols[i]);
  }
  return exported_table("symbol",
                        fmt::format("describe_symbols<{}>({}ULL)", types, symbols_marker)) +
         "GRIDRUN_EXPORT int gridrun_symbol(int gridrun_index, void** gridrun_address) {\n" +
         cases + "  return cudaErrorInvalidSymbol;\n}\n";
}

}  // namespace

std::string wrapper_source(const KernelVariant& variant) {
  std::string source(wrapper_prelude);
  if (!variant.kernel.empty()) source += wrapper_launcher;
  std::string from_job = variant.kernel + variant.function;
  for (const std::string& define : variant.defines) from_job += define;
  if (from_job.find("__half") != std::string::npos) source += "#include <cuda_fp16.h>\n";
  if (from_job.find("__nv_bfloat16") != std::string::npos) source += "#include <cuda_bf16.h>\n";

  for (const std::string& define : variant.defines) source += fmt::format("#define {}\n", define);
  source += fmt::format("#include \"{}\"\n", variant.file.filename().native());
  source += "#line 1 \"(the names in the job file)\"\n";
  if (!variant.kernel.empty()) {
    source += exported_signature("kernel", kernel_marker, variant.kernel);
    source +=
        fmt::format("static const void* gridrun_kernel_address() {{ return (const void*)&{}; }}\n",
                    variant.kernel);
    if (!variant.symbols.empty()) source += exported_symbols(variant.symbols);
  }
  if (!variant.function.empty()) {
    source += exported_signature("function", function_marker, variant.function);
    source += fmt::format(
        "GRIDRUN_EXPORT void gridrun_reference(void** gridrun_arguments) {{\n"
        "  gridrun_wrapper::call(&{}, gridrun_arguments);\n}}\n",
        variant.function);
  }
  return source;
}

}  // namespace gridrun
