#include "compile/user_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/blocking_call.hpp"
#include "case/device.hpp"

namespace gridrun {
namespace {

// ptxas reports on each function: "... N bytes spill stores".
std::optional<std::uint64_t> spill_bytes_of(const std::string& report, const char* mangled_name) {
  if (!mangled_name) return std::nullopt;
  constexpr std::string_view before = "bytes stack frame, ";
  const std::string heading = fmt::format("Function properties for {}\n", mangled_name);
  const std::size_t at = report.find(before, report.find(heading));
  if (at == std::string::npos) return std::nullopt;
  return std::stoull(report.substr(at + before.size()));
}

const CppFunction& function_of(const UserKernel& kernel, const CompiledKernel& built,
                               std::span<const Buffer> buffers) {
  return choose_function(built.functions, kernel.variant.kernel,
                         kernel.is_launcher ? Role::launcher : Role::kernel, kernel.arguments,
                         buffers);
}

const CppFunction& setup_of(const UserKernel& kernel, const CompiledKernel& built) {
  return choose_function(built.functions, kernel.variant.setup, Role::setup, {}, {});
}

const CppSymbol& symbol_of(const UserKernel& kernel, const CompiledKernel& built,
                           std::size_t index) {
  return *std::ranges::find(built.symbols, kernel.variant.symbols[index], &CppSymbol::name);
}

}  // namespace

UserCall::UserCall(const UserKernel& kernel, const KernelVariant& variant, int architecture,
                   std::span<const Buffer> buffers)
    : kernel_(kernel),
      library_(variant, architecture),
      function_(function_of(kernel, library_.compiled(), buffers)) {
  check_call(kernel, library_.compiled(), buffers);
}

int UserCall::inspect(KernelLimits& limits) const {
  std::array<unsigned long long, 4> figures{};
  const char* mangled_name = nullptr;
  const BlockingCall loading(BlockingStep::loading);
  const int status =
      library_.call<int>("gridrun_inspect", function_.index, figures.data(), &mangled_name);
  const auto [registers, shared, local, most_threads] = figures;
  limits = {{registers, shared, local, spill_bytes_of(library_.compiled().report, mangled_name)},
            most_threads};
  return status;
}

int UserCall::reserve_shared(std::uint64_t bytes) const {
  return library_.call<int>("gridrun_reserve_shared", function_.index, static_cast<int>(bytes));
}

int UserCall::setup() const {
  const int status = library_.call<int>("gridrun_start");
  if (status != 0 || kernel_.variant.setup.empty()) return status;
  return call_host(setup_of(kernel_, library_.compiled()), nullptr);
}

int UserCall::find_symbol(std::size_t index, SymbolPlace& place) const {
  const CppSymbol& symbol = symbol_of(kernel_, library_.compiled(), index);
  place.bytes = symbol.type.symbol_bytes;
  return library_.call<int>("gridrun_symbol", symbol.index, &place.address);
}

int UserCall::launch(const LaunchShape& shape, std::span<std::byte* const> buffers,
                     void* stream) const {
  PackedArguments packed(function_.parameters, kernel_.arguments, buffers, stream);
  if (is_launcher()) return call_host(function_, packed.pointers());
  const auto& [grid, block, shared] = shape;
  const std::array<unsigned long long, 7> sizes = {grid.x,  grid.y,  grid.z, block.x,
                                                   block.y, block.z, shared};
  return library_.call<int>("gridrun_launch", function_.index, sizes.data(), packed.pointers(),
                            stream);
}

int UserCall::call_host(const CppFunction& function, void** arguments) const {
  const int returned = library_.call_function(function, arguments, function.name);
  const int left = library_.call<int>("gridrun_last_error");
  if (returned == 0) return left;
  static constexpr auto refusals = words("cudaErrorInvalidValue", "cudaErrorInvalidConfiguration",
                                         "cudaErrorLaunchOutOfResources");
  const std::string_view error = library_.call<const char*>("gridrun_error_name", returned);
  const std::string message = fmt::format("{} returned {}", function.name, error);
  if (std::ranges::count(refusals, error) > 0) throw LaunchRefused(message);
  throw CaseFailure(Reason::fault, message);
}

void check_call(const UserKernel& kernel, const CompiledKernel& built,
                std::span<const Buffer> buffers) {
  if (!built.errors.empty()) return;
  function_of(kernel, built, buffers);
  if (!kernel.variant.setup.empty()) setup_of(kernel, built);
  for (std::size_t i = 0; i < kernel.symbols.size(); ++i) {
    check_symbol(kernel.variant.symbols[i], symbol_of(kernel, built, i).type, kernel.symbols[i],
                 buffers[kernel.symbols[i].buffer.value_or(0)]);
  }
}

ReferenceCall fit_reference(const HostFunction& function, const CompiledKernel& built,
                            std::span<const Buffer> buffers) {
  const std::string& name = function.variant.function;
  const auto takes_as_many = [&](const std::vector<Argument>& arguments) {
    return std::ranges::any_of(built.functions, [&](const CppFunction& each) {
      return each.name == name && each.parameters.size() == arguments.size();
    });
  };
  std::vector<Argument> arguments = function.arguments;
  if (!function.has_own_arguments && !takes_as_many(arguments)) {
    std::vector<Argument> fewer = arguments;
    std::erase_if(fewer, [](const Argument& each) { return each.is_stream; });
    if (!takes_as_many(fewer)) {
      std::erase_if(fewer, [&](const Argument& each) {
        return each.buffer && buffers[*each.buffer].is_scratch;
      });
    }
    if (takes_as_many(fewer)) arguments = fewer;
  }
  return {choose_function(built.functions, name, Role::reference, arguments, buffers), arguments};
}

void check_call(const HostFunction& function, const CompiledKernel& built,
                std::span<const Buffer> buffers) {
  if (built.errors.empty()) fit_reference(function, built, buffers);
}

}  // namespace gridrun
