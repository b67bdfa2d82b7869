#include "reference/host_function.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "compile/user_library.hpp"

namespace gridrun {
namespace {

// On each side of the function's arrays, since it may share the kernel's overrun.
constexpr std::size_t slack_bytes = 64 << 10;

class HostFunctionReference : public Reference {
 public:
  explicit HostFunctionReference(HostFunction function) : function_(std::move(function)) {}

  [[nodiscard]] std::string name() const override { return "function"; }

  [[nodiscard]] ReferenceNeeds needs(std::span<const Buffer> buffers,
                                     const Coverage&) const override {
    std::uint64_t bytes = 0;
    for (const Buffer& buffer : buffers) {
      bytes = saturating_add(bytes, saturating_multiply(buffer.bytes(), buffer.is_output ? 2 : 1));
    }
    return {.host_bytes = bytes, .function = &function_};
  }

  // The function gets copies, since it may write to its inputs. Outputs start as zeros.
  [[nodiscard]] std::vector<Expected> compute(const ReferenceRequest& request) const override {
    const auto& [buffers, held] = request.inputs;
    // One build serves a kernel and a function in the same file.
    KernelVariant variant = function_.variant;
    variant.runtime_folder = request.device().runtime_folder;
    const UserLibrary library(variant, request.device().architecture);
    check_call(function_, library.compiled(), buffers);
    std::vector<HostMemory> copies;
    std::vector<std::byte*> starts;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Bytes room = copies.emplace_back(buffers[i].bytes() + (2 * slack_bytes)).bytes();
      std::ranges::fill(room, std::byte{0});
      starts.push_back(&room[slack_bytes]);
      if (held[i]) copy_bytes(held[i]->bytes(), starts[i]);
    }
    call(library, starts);
    std::vector<Expected> all(buffers.size());
    for (const Argument& argument : function_.arguments) {
      if (!argument.buffer || !buffers[*argument.buffer].is_output) continue;
      const Buffer& output = buffers[*argument.buffer];
      auto result = std::make_shared<HostArray>(output.dtype, output.shape);
      std::copy_n(starts[*argument.buffer], output.bytes(), result->bytes().begin());
      all[*argument.buffer] = expect_near(result);
    }
    return all;
  }

 private:
  void call(const UserLibrary& library, std::span<std::byte* const> arrays) const {
    PackedArguments packed(library.compiled().function_parameters, function_.arguments, arrays);
    try {
      library.call<void>("gridrun_reference", packed.pointers());
    } catch (const std::exception& error) {
      throw CaseFailure(Reason::fault, fmt::format("the host reference threw: {}", error.what()));
    }
  }

  HostFunction function_;
};

}  // namespace

SharedReference host_function_reference(HostFunction function) {
  return std::make_shared<HostFunctionReference>(std::move(function));
}

}  // namespace gridrun
