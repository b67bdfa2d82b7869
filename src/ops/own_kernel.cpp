#include "ops/own_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "ops/reference.hpp"
#include "verify/guard.hpp"

namespace gridrun {
namespace {

// Asks a built-in's check about the case's buffers, in the built-in's order.
Expectations ask_as_builtin(const OpReference& op, CheckRequest request,
                            const std::function<Expectations(const CheckRequest&)>& check) {
  Expectations all(request.buffers.size());
  std::vector<Buffer> buffers;
  std::vector<SharedArray> inputs;
  for (const std::size_t index : op.buffers) {
    buffers.push_back(request.buffers[index]);
    inputs.push_back(request.inputs[index]);
  }
  request.buffers = buffers;
  request.inputs = inputs;
  Expectations answers = check(request);
  for (std::size_t i = op.input_count; i < op.buffers.size(); ++i) {
    all[op.buffers[i]] = std::move(answers[i]);
  }
  return all;
}

// A built-in's expectation as a source, fed from whole inputs if it streams them.
struct BuiltinValues : Source {
  Expectation::Fill fill;
  std::vector<SharedArray> streamed;

  void read(std::uint64_t first, Bytes into) const override {
    std::vector<ConstBytes> stretches;
    stretches.reserve(streamed.size());
    for (const SharedArray& input : streamed) {
      stretches.push_back(input->bytes().subspan(first * size_of(input->dtype()), into.size()));
    }
    fill(first, stretches, into);
  }
};

std::vector<SharedArray> builtin_results(const OpReference& op, const CheckRequest& request) {
  const Expectations expectations =
      ask_as_builtin(op, {request.buffers, request.inputs},
                     [&](const CheckRequest& asked) { return op.operation->expectations(asked); });
  BuiltinValues values;
  for (std::size_t i = 0; i < op.input_count && op.operation->streams_inputs(); ++i) {
    values.streamed.push_back(request.inputs[op.buffers[i]]);
  }
  std::vector<SharedArray> results(request.buffers.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    values.fill = expectations[i].fill;
    if (values.fill) {
      results[i] = materialise(values, request.buffers[i].dtype, request.buffers[i].shape);
    }
  }
  return results;
}

SharedArray formula_results(const Formula& formula, const Buffer& output,
                            const CheckRequest& request) {
  std::map<std::string, SharedArray> inputs;
  for (std::size_t i = 0; i < request.buffers.size(); ++i) {
    inputs[request.buffers[i].name] = request.inputs[i];
  }
  try {
    return materialise(*formula.source(output.dtype, Formula::Overflow::wrap, inputs), output.dtype,
                       output.shape);
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("the formula for '{}' fails {}", output.name, error.what()));
  }
}

}  // namespace

std::vector<KernelVariant> OwnKernel::variants() const {
  if (!spec_.function) return {spec_.variant};
  return {spec_.variant, spec_.function->variant};
}

void OwnKernel::check_signatures(int architecture) const {
  if (const auto built = compile_kernel(spec_.variant, architecture); built->errors.empty()) {
    check_arguments(spec_.variant.kernel, built->kernel_parameters, spec_.arguments, spec_.buffers);
    for (std::size_t i = 0; i < spec_.symbols.size(); ++i) {
      check_symbol(spec_.variant.symbols[i], built->symbols.at(i), spec_.symbols[i],
                   spec_.buffers[spec_.symbols[i].buffer.value_or(0)]);
    }
  }
  if (!spec_.function) return;
  const auto& [variant, arguments] = *spec_.function;
  if (const auto built = compile_kernel(variant, architecture); built->errors.empty()) {
    check_arguments(variant.function, built->function_parameters, arguments, spec_.buffers);
  }
}

bool OwnKernel::exact() const {
  return !spec_.custom_tolerance && std::ranges::all_of(spec_.buffers, [](const Buffer& buffer) {
    return !buffer.is_output || is_integer(buffer.dtype);
  });
}

double OwnKernel::flops() const { return spec_.op ? spec_.op->operation->flops() : 0; }

std::uint64_t OwnKernel::reference_bytes(bool sampled) const {
  if (spec_.op && spec_.op->matmul) return spec_.op->matmul->reference_bytes(sampled);
  std::uint64_t bytes = 0;
  for (const Buffer& buffer : spec_.buffers) {
    const unsigned copies = (buffer.is_output ? 1 : 0) + (spec_.function ? 1 : 0);
    bytes = saturating_add(bytes, saturating_multiply(buffer.bytes(), copies));
  }
  return bytes;
}

void OwnKernel::load_libraries(int architecture) {
  kernel_ = std::make_unique<KernelLibrary>(spec_.variant, architecture);
  if (spec_.function) {
    function_ = std::make_unique<KernelLibrary>(spec_.function->variant, architecture);
  }
  check_signatures(architecture);
}

std::optional<KernelResources> OwnKernel::load(const DeviceInfo& gpu) {
  load_libraries(gpu.architecture);
  return kernel_->prepare(spec_.shape, gpu);
}

void OwnKernel::before_launch(const LaunchRequest& request) const {
  for (std::size_t i = 0; i < spec_.symbols.size(); ++i) {
    const std::size_t buffer = spec_.symbols[i].buffer.value_or(0);
    kernel_->set_symbol(i, request.buffers[buffer], spec_.buffers[buffer].bytes(), request.queue);
  }
}

std::optional<LaunchShape> OwnKernel::launch(const LaunchRequest& request) const {
  if (std::ranges::none_of(spec_.buffers, [](const Buffer& buffer) {
        return buffer.is_output && buffer.count() > 0;
      })) {
    return std::nullopt;
  }
  if (!request.queue.load_only) {
    PackedArguments packed(kernel_->compiled().kernel_parameters, spec_.arguments, request.buffers);
    kernel_->launch(spec_.shape, packed.pointers(), request.queue);
  }
  return spec_.shape;
}

// The function gets copies, with room around them: it may write to its inputs, and it may share
// the kernel's bug. Outputs start as zeros.
std::vector<SharedArray> OwnKernel::run_host_function(const HostFunction& function,
                                                      const CheckRequest& request) const {
  const std::size_t count = request.buffers.size();
  std::vector<HostMemory> copies;
  std::vector<std::byte*> starts;
  for (std::size_t i = 0; i < count; ++i) {
    const Bytes room = copies.emplace_back(request.buffers[i].bytes() + (2 * guard_bytes)).bytes();
    std::ranges::fill(room, std::byte{0});
    starts.push_back(&room[guard_bytes]);
    if (request.inputs[i]) copy_bytes(request.inputs[i]->bytes(), starts[i]);
  }
  PackedArguments packed(function_->compiled().function_parameters, function.arguments, starts);
  function_->call_reference(packed.pointers());

  std::vector<SharedArray> results(count);
  for (const Argument& argument : function.arguments) {
    if (!argument.buffer || !request.buffers[*argument.buffer].is_output) continue;
    const Buffer& output = request.buffers[*argument.buffer];
    auto result = std::make_shared<HostArray>(output.dtype, output.shape);
    std::copy_n(starts[*argument.buffer], output.bytes(), result->bytes().begin());
    results[*argument.buffer] = result;
  }
  return results;
}

Expectations OwnKernel::expectations(const CheckRequest& request) const {
  Expectations all(request.buffers.size());
  std::vector<SharedArray> wanted(request.buffers.size());
  if (spec_.function) wanted = run_host_function(*spec_.function, request);
  if (spec_.op && spec_.op->matmul) {
    CheckRequest asked = request;
    if (const auto& own = spec_.expected[spec_.op->buffers.back()].tolerance) asked.tolerance = own;
    all = ask_as_builtin(*spec_.op, asked,
                         std::bind_front(&MatmulCheck::expectations, *spec_.op->matmul));
  } else if (spec_.op) {
    wanted = builtin_results(*spec_.op, request);
  }

  for (std::size_t i = 0; i < all.size(); ++i) {
    const Buffer& output = request.buffers[i];
    const auto& [formula, file, tolerance] = spec_.expected[i];
    if (formula) wanted[i] = formula_results(*formula, output, request);
    if (file) wanted[i] = materialise(*file, output.dtype, output.shape);
    if (!wanted[i]) continue;
    all[i] = as_requested(expect_source(wanted[i]), request, output);
    if (tolerance) all[i].excess = within(*tolerance);
    if (!all[i].excess) all[i].excess = within(default_tolerance(output.dtype, wanted[i]->bytes()));
  }
  return all;
}

std::vector<Probe> OwnKernel::probes(std::uint64_t seed) const {
  // A tolerance says that the kernel may be coarser than its dtype, which a probe would not allow.
  if (!spec_.op || !spec_.op->matmul || spec_.custom_tolerance) return {};
  std::vector<Probe> probes = spec_.op->matmul->probes(seed);
  for (Probe& probe : probes) {
    probe.expectations = [op = *spec_.op, check = probe.expectations](const CheckRequest& request) {
      return ask_as_builtin(op, request, check);
    };
  }
  return probes;
}

}  // namespace gridrun
