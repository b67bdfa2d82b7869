#include "compile/kernel_wrapper.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "compile/device_code.hpp"
#include "compile/kernel_signature.hpp"

namespace gridrun {
namespace {

// This comes before the user's file, out of reach of its macros. It needs only C++14, which is
// nvcc's default with a g++ before 11. Signatures are constants in the library, so that they can be
// read without loading it.
constexpr std::string_view wrapper_prelude = R"(
#include <cuda_runtime.h>
#include <type_traits>
#include <utility>
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;

namespace gridrun_wrapper {
using Word = unsigned long long;

template <Word Size> struct Untyped { char bytes[Size]; };

template <class T, class = void> constexpr Word element_code = 'o';
template <> constexpr Word element_code<void> = 'v';
template <> constexpr Word element_code<bool> = 'b' | 1 << 8;
template <> constexpr Word element_code<__half> = 'f' | 2 << 8;
template <> constexpr Word element_code<__nv_bfloat16> = 'h' | 2 << 8;
template <> constexpr Word element_code<__nv_fp8_e4m3> = 'e' | 1 << 8;
template <> constexpr Word element_code<__nv_fp8_e5m2> = 'f' | 1 << 8;
template <> constexpr Word element_code<CUstream_st> = 's';
template <Word Size> constexpr Word element_code<Untyped<Size>> = Size <= 8 ? 'x' | Size << 8 : 'o';
template <class T> constexpr Word element_code<T, std::enable_if_t<std::is_arithmetic<T>::value>> =
    (std::is_floating_point<T>::value ? 'f' : std::is_signed<T>::value ? 'i' : 'u') | sizeof(T) << 8;
template <class T> constexpr Word element_code<T, std::enable_if_t<std::is_enum<T>::value>> =
    element_code<std::underlying_type_t<T>>;
template <class T> constexpr Word code_of = element_code<std::remove_cv_t<std::remove_all_extents_t<T>>>;
template <class T> constexpr Word parameter_code =
    code_of<std::remove_pointer_t<std::decay_t<T>>> | Word{std::is_pointer<std::decay_t<T>>::value} << 16;
template <class T> constexpr Word symbol_code = code_of<T> | Word{sizeof(T)} << 24;

template <Word Count> struct Table { Word marker, count, codes[Count + 1]; };
template <class Result, class... Parameters>
constexpr auto describe(Word marker, Result (*)(Parameters...)) {
  return Table<sizeof...(Parameters)>{marker, sizeof...(Parameters), {parameter_code<Parameters>...}};
}
template <class... Symbols> constexpr auto describe_symbols(Word marker) {
  return Table<sizeof...(Symbols)>{marker, sizeof...(Symbols), {symbol_code<Symbols>...}};
}

// Result cannot be deduced if one of the overloads is a template, and is then what a call gives.
template <class Signature, class Called> struct Overload;
template <class... Parameters, class Called> struct Overload<void(Parameters...), Called> {
  template <class Result = Called> static constexpr auto of(Result (*function)(Parameters...)) { return function; }
};

template <class... Parameters, std::size_t... I>
int call(cudaError_t (*function)(Parameters...), void** arguments, std::index_sequence<I...>) {
  return function(static_cast<Parameters&&>(*static_cast<std::decay_t<Parameters>*>(arguments[I]))...);
}
template <class Result, class... Parameters, std::size_t... I>
int call(Result (*function)(Parameters...), void** arguments, std::index_sequence<I...>) {
  (void)function(static_cast<Parameters&&>(*static_cast<std::decay_t<Parameters>*>(arguments[I]))...);
  return 0;
}
template <class Result, class... Parameters>
int call(Result (*function)(Parameters...), void** arguments) {
  return call(function, arguments, std::index_sequence_for<Parameters...>{});
}
}  // namespace gridrun_wrapper

#define GRIDRUN_EXPORT extern "C" __attribute__((visibility("default")))
static const void* gridrun_address(int);

// The library has a CUDA runtime of its own, and only that one knows its kernels and its errors.
GRIDRUN_EXPORT int gridrun_inspect(int kernel, unsigned long long* figures, const char** name) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, gridrun_address(kernel));
  figures[0] = attributes.numRegs;
  figures[1] = attributes.sharedSizeBytes;
  figures[2] = attributes.localSizeBytes;
  figures[3] = attributes.maxThreadsPerBlock;
#if CUDART_VERSION >= 12030
  // A driver before CUDA 12.3 refuses, and the user's code must not find that error.
  if (cudaFuncGetName(name, gridrun_address(kernel)) != cudaSuccess) cudaGetLastError();
#endif
  return status;
}
GRIDRUN_EXPORT int gridrun_reserve_shared(int kernel, int bytes) {
  return cudaFuncSetAttribute(gridrun_address(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}
GRIDRUN_EXPORT int gridrun_launch(int kernel, const unsigned long long* sizes, void** arguments, cudaStream_t stream) {
  return cudaLaunchKernel(gridrun_address(kernel), dim3(sizes[0], sizes[1], sizes[2]),
                          dim3(sizes[3], sizes[4], sizes[5]), arguments, sizes[6], stream);
}
GRIDRUN_EXPORT int gridrun_start() { return cudaFree(nullptr); }
GRIDRUN_EXPORT int gridrun_last_error() { return cudaGetLastError(); }
GRIDRUN_EXPORT const char* gridrun_error_name(int error) { return cudaGetErrorName(cudaError_t(error)); }
)";

// The headers of the types that `dtype` can stand for.
constexpr auto type_headers = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"__half", "cuda_fp16.h"}, {"__nv_bfloat16", "cuda_bf16.h"}, {"__nv_fp8", "cuda_fp8.h"}});

std::string headers_for(const std::string& from_job) {
  std::string lines;
  for (const auto& [type, header] : type_headers) {
    if (from_job.find(type) != std::string::npos) lines += fmt::format("#include <{}>\n", header);
  }
  return lines;
}

std::string joined(const std::vector<Parameter>& parameters) {
  std::string text;
  for (const Parameter& parameter : parameters) text += (text.empty() ? "" : ", ") + parameter.text;
  return text;
}

// Defines gridrun_function_INDEX, a pointer to it.
std::string function_pointer(std::size_t index, const ExportedFunction& function) {
  const std::string start = fmt::format("static constexpr auto gridrun_function_{} = ", index);
  if (!function.overload) return fmt::format("{}&{};\n", start, function.name);
  // The signature is written in the function's own namespace, where its types have their names.
  Declaration alias = *function.overload;
  alias.name = fmt::format("gridrun_signature_{}", index);
  std::string text = fmt::format("using {} = void({});", alias.name, joined(alias.parameters));
  std::string signature = alias.full_name();
  if (alias.is_template) {
    text = fmt::format("template <{}> {}", joined(alias.template_parameters), text);
    signature += function.name.substr(function.name.find('<'));
  }
  for (std::size_t i = alias.namespaces.size(); i-- > 0;) {
    text = fmt::format("namespace {} {{ {} }}", alias.namespaces[i], text);
  }
  text += fmt::format("\nvoid gridrun_result_{}(...);\n", index);
  if (!alias.is_kernel) {
    text += fmt::format(
        "template <class... gridrun_types> auto gridrun_result_{}(void (*)(gridrun_types...)) -> "
        "decltype({}(std::declval<gridrun_types>()...));\n",
        index, function.name);
  }
  return fmt::format(
      "{0}{1}gridrun_wrapper::Overload<{2}, "
      "decltype(gridrun_result_{3}(({2}*)nullptr))>::of(&{4});\n",
      text, start, signature, index, function.name);
}

std::string exported_functions(const std::vector<ExportedFunction>& functions) {
  std::string text;
  std::string addresses;
  std::string calls;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    text += function_pointer(i, functions[i]);
    text += fmt::format(
        "GRIDRUN_EXPORT constexpr auto gridrun_table_{0} = "
        "gridrun_wrapper::describe({1}ULL, gridrun_function_{0});\n",
        i, function_marker + i);
    addresses +=
        fmt::format("if (gridrun_index == {0}) return (const void*)gridrun_function_{0};\n", i);
    calls += fmt::format(
        "if (gridrun_index == {0}) return gridrun_wrapper::call(gridrun_function_{0}, "
        "gridrun_arguments);\n",
        i);
  }
  return fmt::format(
      "{}static const void* gridrun_address(int gridrun_index) {{\n{}return nullptr;\n}}\n"
      "GRIDRUN_EXPORT int gridrun_call(int gridrun_index, void** gridrun_arguments) {{\n"
      "{}return cudaErrorInvalidValue;\n}}\n",
      text, addresses, calls);
}

std::string exported_symbols(const std::vector<std::string>& symbols) {
  if (symbols.empty()) return "";
  std::string cases;
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    cases +=
        fmt::format("if (gridrun_index == {}) return cudaGetSymbolAddress(gridrun_found, {});\n", i,
                    symbols[i]);
  }
  return fmt::format(
      "GRIDRUN_EXPORT constexpr auto gridrun_symbol_table = "
      "gridrun_wrapper::describe_symbols<decltype({})>({}ULL);\n"
      "GRIDRUN_EXPORT int gridrun_symbol(int gridrun_index, void** gridrun_found) {{\n"
      "{}return cudaErrorInvalidSymbol;\n}}\n",
      fmt::join(symbols, "), decltype("), symbols_marker, cases);
}

}  // namespace

std::string including_source(const KernelVariant& variant, const std::filesystem::path& file) {
  std::string macros;
  for (const std::string& define : variant.defines) macros += fmt::format("#define {}\n", define);
  return fmt::format("{}{}#include \"{}\"\n", file.extension() == ".c" ? "" : headers_for(macros),
                     macros, file.lexically_relative(variant.file.parent_path()).native());
}

std::string wrapper_source(const KernelVariant& variant, const Exports& exports) {
  if (variant.is_program) return including_source(variant, variant.file);
  if (is_device_code(variant.file)) {
    // The stand-ins are named for their place in the exports.
    std::vector<ExportedFunction> stand_ins(exports.functions.size());
    for (std::size_t i = 0; i < stand_ins.size(); ++i) stand_ins[i].name = stand_in_name(i);
    return fmt::format("{}#include \"{}\"\n{}", wrapper_prelude, stand_ins_file,
                       exported_functions(stand_ins));
  }
  std::string names;
  for (const ExportedFunction& function : exports.functions) names += function.name;
  return fmt::format("{}{}{}#line 1 \"{}\"\n{}{}", wrapper_prelude, headers_for(names),
                     including_source(variant, variant.file), job_names_place,
                     exported_functions(exports.functions), exported_symbols(exports.symbols));
}

}  // namespace gridrun
