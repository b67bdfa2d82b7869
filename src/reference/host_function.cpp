#include "reference/host_function.hpp"

#include <algorithm>

#include "array/convert.hpp"
#include "compile/user_call.hpp"

namespace gridrun {
namespace {

// On each side of the function's arrays, since it may share the kernel's overrun.
constexpr std::size_t slack_bytes = 64 << 10;

// For each buffer: its own dtype, or the wider float that the function takes it as.
std::vector<Dtype> dtypes_taken(const ReferenceCall& call, std::span<const Buffer> buffers) {
  std::vector<Dtype> dtypes(buffers.size());
  std::ranges::transform(buffers, dtypes.begin(), &Buffer::dtype);
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const Argument& argument = call.arguments[i];
    if (!argument.buffer || argument.reinterpret) continue;
    Dtype& dtype = dtypes[*argument.buffer];
    dtype = dtype_of(call.function.parameters[i]).value_or(dtype);
  }
  return dtypes;
}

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
    const ReferenceCall call = fit_reference(function_, library.compiled(), buffers);
    const std::vector<Dtype> dtypes = dtypes_taken(call, buffers);
    std::vector<HostMemory> copies;
    std::vector<std::byte*> starts;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Buffer& buffer = buffers[i];
      const std::uint64_t bytes = buffer.count() * size_of(dtypes[i]);
      const Bytes room = copies.emplace_back(bytes + (2 * slack_bytes)).bytes();
      std::ranges::fill(room, std::byte{0});
      starts.push_back(&room[slack_bytes]);
      if (held[i]) converted(held[i], buffer.dtype, dtypes[i])->read(0, {starts[i], bytes});
    }
    PackedArguments packed(call.function.parameters, call.arguments, starts);
    library.call_function(call.function, packed.pointers(), "the host reference");
    std::vector<Expected> all(buffers.size());
    for (const Argument& argument : function_.arguments) {
      if (!argument.buffer || !buffers[*argument.buffer].is_output) continue;
      const std::size_t i = *argument.buffer;
      const Buffer& output = buffers[i];
      auto result = std::make_shared<HostArray>(dtypes[i], output.shape);
      std::copy_n(starts[i], result->bytes().size(), result->bytes().begin());
      if (dtypes[i] != output.dtype) {
        result =
            materialise(*converted(result, dtypes[i], output.dtype), output.dtype, output.shape);
      }
      all[i] = expect_near(result);
    }
    return all;
  }

 private:
  HostFunction function_;
};

}  // namespace

SharedReference host_function_reference(HostFunction function) {
  return std::make_shared<HostFunctionReference>(std::move(function));
}

}  // namespace gridrun
