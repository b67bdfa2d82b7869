#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/file_keys.hpp"
#include "job/kernel_call.hpp"
#include "job/python_reader.hpp"
#include "job/variant_reader.hpp"
#include "reference/borrowed.hpp"
#include "reference/given.hpp"
#include "reference/host_function.hpp"
#include "reference/same_code.hpp"

namespace gridrun {
namespace {

class KernelCaseReader {
 public:
  KernelCaseReader(CaseReader& reader, const Node& kernel)
      : reader_(reader),
        kernel_(kernel),
        buffers_(reader.spec.buffers),
        checks_(reader.spec.checks) {}

  void read() {
    Diagnostics& diagnostics = reader_.diagnostics;
    const std::size_t mistakes = diagnostics.count();
    check_keys(kernel_, "kernel", keys_of(Section::kernel), diagnostics);
    const Node* const reference = reader_.job.find("reference");
    if (reference) check_reference_keys(*reference);
    const Node* const op = reference ? reference->find("op") : nullptr;
    const Node* const device = reference ? reference->find("device") : nullptr;
    const bool has_buffers = diagnostics.attempt(
        [&] { declared_ = read_kernel_buffers(reader_, op ? &read_op(*op) : nullptr); });
    read_code([&] { own_.variant = read_variant(reader_, kernel_); });
    if (!has_buffers) return;

    checked_.resize(buffers_.size());
    for (std::size_t i = 0; i < buffers_.size(); ++i) {
      if (buffers_[i].is_output)
        reader_.tolerance.apply_to(checks_.emplace_back(OutputCheck{i}), buffers_[i]);
    }
    Program& program = reader_.spec.program;
    read_code([&] { calls_.read_geometry(reader_.job.find("launch"), own_, program.launch); });
    read_code([&] { own_.symbols = calls_.read_symbols(kernel_); });
    read_code([&] { read_kernel_arguments(); });
    read_code(
        [&] { reader_.with_key("baseline", [&](const Node& node) { read_baseline(node); }); });
    const bool in_python = reference != nullptr && is_python_entry(*reference);
    if (device) {
      diagnostics.attempt([&] { as_choice(*device, "a reference's device", words("cpu")); });
      for (const std::size_t output : declared_.outputs) checked_[output] = true;
    } else if (reference && !in_python) {
      diagnostics.attempt([&] {
        op ? read_op_reference(*op, reference->find("order")) : read_function(*reference);
      });
    }
    reader_.with_key("expect", [&](const Node& node) { read_expectations(node); });
    if (in_python) diagnostics.attempt([&] { read_python(*reference, declared_.outputs); });
    if (diagnostics.count() > mistakes) return;

    for (std::size_t i = 0; i < buffers_.size(); ++i) diagnostics.attempt([&] { require_use(i); });
    if (borrowed_) use_borrowed_reference(*borrowed_);
    warn_of_unsigned_defaults();
    program.name = own_.variant.kernel;
    program.repeatable = program.portable = std::ranges::all_of(checks_, [&](const auto& check) {
      return !check.tolerance && is_integer(buffers_[check.buffer].dtype);
    });
    program.code = std::move(own_);
    read_code([&] { reader_.with_key("work", [&](const Node& node) { read_work(node); }); });
    if (baseline_) use_baseline(*baseline_);
    if (device) use_same_code_as_reference();
  }

 private:
  // For the parts that have no bearing on what the outputs should be.
  void read_code(const std::function<void()>& read) {
    const Params::Untraced untraced(reader_.params);
    reader_.diagnostics.attempt(read);
  }

  void read_baseline(const Node& node) {
    check_keys(node, "baseline", keys_of(Section::baseline), reader_.diagnostics);
    if (!node.find("file") || !node.find("name")) {
      throw JobError(node, "baseline needs a 'file' and a 'name'");
    }
    const Node* const arguments = node.find("args");
    const Node* const launch = node.find("launch");
    UserKernel baseline{.variant = read_variant(reader_, node),
                        .arguments = arguments ? calls_.read_arguments(*arguments) : own_.arguments,
                        .symbols = calls_.read_symbols(node)};
    calls_.read_geometry(launch ? launch : reader_.job.find("launch"), baseline, baseline_launch_);
    baseline_ = std::move(baseline);
  }

  void use_baseline(const UserKernel& code) {
    Program& baseline = reader_.spec.baseline.emplace(reader_.spec.program);
    baseline.name = code.variant.kernel;
    baseline.code = code;
    baseline.launch = baseline_launch_;
  }

  void read_kernel_arguments() {
    const Node* const arguments = reader_.job.find("args");
    if (!arguments) {
      throw JobError(reader_.job, "this job needs 'args': the kernel's arguments, in order");
    }
    own_.arguments = calls_.read_arguments(*arguments);
  }

  void check_reference_keys(const Node& reference) {
    check_keys(reference, "reference", keys_of(Section::reference), reader_.diagnostics);
    const auto has = [&](std::string_view key) { return reference.find(key) != nullptr; };
    const std::size_t keys = reference.entries.size();
    const bool is_op = has("op") && keys == (has("order") ? 2U : 1U);
    const bool is_device = has("device") && keys == 1;
    const bool is_function = has("function") && !has("op") && !has("device") && !has("order");
    if (is_op || is_device || is_function) return;
    throw JobError(reference,
                   "reference is either {op, order}, {device: cpu} or {function, file, args}");
  }

  // For the outputs that `expect` has left without one.
  void use_same_code_as_reference() {
    Program& program = reader_.spec.program;
    const bool built_alike = !reader_.spec.options.timing && kernel_.find("options") == nullptr;
    const SharedReference wanted = same_code_reference(program, built_alike);
    for (OutputCheck& check : checks_) {
      if (!check.reference) check.reference = wanted;
    }
    reader_.spec.work_key.clear();
    // Or ptxas would fuse products and sums that the PTX keeps apart.
    if (built_alike)
      std::get<UserKernel>(program.code).variant.options.emplace_back("-Xptxas=--fmad=false");
  }

  // Null for a buffer that is no output.
  OutputCheck* check_of(std::size_t buffer) {
    const auto found = std::ranges::find(checks_, buffer, &OutputCheck::buffer);
    return found == checks_.end() ? nullptr : &*found;
  }

  // The default inputs' bits are released, so they cannot be given a sign.
  void warn_of_unsigned_defaults() const {
    const Node* const inputs = reader_.job.find("inputs");
    const auto has_source = [](const Entry& input) {
      return std::ranges::any_of(source_keys(), [&](auto key) { return input.value->find(key); });
    };
    const auto could_be_negative = [](const Buffer& buffer) {
      return buffer.is_input() && info_of(buffer.dtype).is_signed;
    };
    if (inputs && std::ranges::none_of(inputs->entries, has_source) &&
        std::ranges::any_of(buffers_, could_be_negative)) {
      reader_.spec.warnings.emplace_back(
          "no input was negative, as the default ones never are: try {uniform: [-1, 1]} too");
    }
  }

  void read_work(const Node& work) {
    check_keys(work, "work", keys_of(Section::work), reader_.diagnostics);
    const auto amount = [&](const Node& node, std::string_view what) {
      const double value = reader_.params.number(node, what).real();
      if (!std::isfinite(value) || value < 0) wrong_kind(node, what, "a number from 0 up");
      return value;
    };
    Program& program = reader_.spec.program;
    if (const Node* const flops = work.find("flops")) program.flops = amount(*flops, "flops");
    if (const Node* const bytes = work.find("bytes")) program.bytes = amount(*bytes, "bytes");
  }

  void read_function(const Node& reference) {
    HostFunction function{own_.variant, own_.arguments};
    function.variant.function = read_cpp_name(*reference.find("function"), "function");
    if (const Node* const file = reference.find("file")) {
      function.variant.file = read_source_path(reader_, *file);
    }
    if (const Node* const arguments = reference.find("args")) {
      function.arguments = calls_.read_arguments(*arguments);
    }
    function.has_own_arguments = reference.find("args") != nullptr;
    if (function.variant.file == own_.variant.file) {
      own_.variant = function.variant;  // one build serves both
    } else {
      function.variant.kernel = function.variant.setup = "";
      std::erase(function.variant.sources, function.variant.file);
      function.variant.symbols.clear();
    }
    const SharedReference wanted = host_function_reference(function);
    for (const Argument& argument : function.arguments) {
      // Those that it takes over from the kernel were read as code.
      std::string* const trace = reader_.params.trace;
      if (trace) *trace += " " + (argument.number ? to_string(*argument.number) : argument.text);
      if (!argument.buffer) continue;
      checked_[*argument.buffer] = true;
      if (OutputCheck* const check = check_of(*argument.buffer)) check->reference = wanted;
    }
  }

  void read_python(const Node& entry, std::span<const std::size_t> outputs) {
    for (const std::size_t input : read_python_reference(reader_, entry, outputs)) {
      if (!buffers_[input].is_output) checked_[input] = true;
    }
    for (const std::size_t output : outputs) checked_[output] = true;
  }

  void read_op_reference(const Node& node, const Node* order) {
    const BuiltinOp& op = read_op(node);
    BorrowedReference reference{.keeps_rule = op.reference_for_any_kernel != nullptr};
    std::vector<std::optional<Shape>> input_shapes;
    for (std::size_t i = 0; i < op.inputs.size(); ++i) {
      reference.buffers.push_back(i);
      input_shapes.emplace_back(buffers_[i].shape);
    }
    std::copy_n(declared_.outputs.begin(), op.outputs.size(),
                std::back_inserter(reference.buffers));

    const Dtype storage = buffers_[0].dtype;
    OpSizes sizes = read_op_param(
        reader_, op, stored_as(reader_.spec.dtype) == storage ? reader_.spec.dtype : storage, node);
    sizes.sizes = complete_sizes(
        op, std::vector<std::optional<std::uint64_t>>(op.size_names.size()), input_shapes, node);
    const std::vector<Shape> shapes = located(node, [&] { return op.buffer_shapes(sizes.sizes); });
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      const Buffer& buffer = buffers_[reference.buffers[i]];
      const bool is_result = i >= op.inputs.size();
      const std::vector<Dtype> dtypes =
          is_result ? op.outputs_for(sizes.dtype) : std::vector{storage};
      if (buffer.shape != shapes[i] || std::ranges::count(dtypes, buffer.dtype) == 0) {
        throw JobError(node, fmt::format("{} needs '{}' to be {} {}, but it is {} {}", op.name,
                                         buffer.name, name_of(dtypes[0]), format_shape(shapes[i]),
                                         name_of(buffer.dtype), format_shape(buffer.shape)));
      }
      if (is_result || !buffer.is_output) checked_[reference.buffers[i]] = true;
    }
    if (order) {
      if (!op.sums_over_k)
        throw JobError(*order, fmt::format("{} has no order of summing to state", op.name));
      as_choice(*order, "order", words("tensor"));
      sizes.in_tensor_order = true;
    }
    reference.builtin = located(order ? *order : node, [&] {
      return (reference.keeps_rule ? op.reference_for_any_kernel : op.reference)(sizes);
    });
    reader_.spec.program.flops = op.program(sizes).flops;
    borrowed_outputs_ = op.outputs.size();
    borrowed_ = std::move(reference);
  }

  // For the outputs that `expect` has left without one.
  void use_borrowed_reference(BorrowedReference reference) {
    // A tolerance says that the kernel may be coarser than its dtype, which an exact test refuses.
    reference.keeps_exact_tests = std::ranges::none_of(
        checks_, [](const OutputCheck& check) { return check.tolerance.has_value(); });
    const SharedReference wanted = borrow(reference);
    for (const std::size_t output : std::span(reference.buffers).last(borrowed_outputs_)) {
      if (OutputCheck& check = *check_of(output); !check.reference) check.reference = wanted;
    }
  }

  void read_expectations(const Node& expect) {
    check_keys(expect, "expect",
               calls_.names_of([](const Buffer& buffer) { return buffer.is_output; }),
               reader_.diagnostics);
    for (const std::size_t output : declared_.outputs) {
      const Node* const node = expect.find(buffers_[output].name);
      if (node) reader_.diagnostics.attempt([&] { read_expectation(*node, output); });
    }
  }

  void read_expectation(const Node& node, std::size_t index) {
    check_keys(node, "expect", keys_of(Section::expectation), reader_.diagnostics);
    const Buffer& output = buffers_[index];
    OutputCheck& check = *check_of(index);
    const Node* const formula = node.find("formula");
    const Node* const file = node.find("file");
    const Node* const digest = node.find("digest");
    if (formula && file) throw JobError(*file, "expect takes a formula or a file, not both");
    const GivenTolerance tolerance = read_tolerance(reader_.params, node);
    if (tolerance.of_change && !output.is_input()) {
      throw JobError(*tolerance.of_change,
                     fmt::format("'{}' has no change, since it is not an input too", output.name));
    }
    tolerance.apply_to(check, output);
    if (const Node* const numpy = node.find("numpy")) {
      if (formula || file) throw JobError(*numpy, "expect takes only one of numpy, formula, file");
      check.reference = nullptr;
      read_python(node, {&index, 1});
    }
    if (formula || file || digest) checked_[index] = true;
    if (digest) check.pinned_digest = read_digest(*digest);
    if (file) {
      if (reader_.inputs.skips_expected_files) return;
      const Node* const cast = node.find("cast");
      const auto opened = open_entry_file(reader_, node);
      const SharedSource values = located(*file, [&] {
        return opened->source(output.dtype, output.shape, cast && as_flag(*cast, "cast"));
      });
      check.reference = file_reference(values, index);
    } else {
      check_no_file_keys(node);
    }
    if (!formula) return;
    Formula::Names names = reader_.params.formula_names();
    for (const Buffer& buffer : buffers_) {
      if (buffer.is_input()) names.inputs[buffer.name] = buffer.shape;
    }
    const auto& expression = as_expression(*formula, "formula");
    check.reference = formula_reference(
        located(*formula, [&] { return Formula(expression, output.shape, names); }), index);
    for (const std::string& name : expression->names()) {
      const auto input = calls_.buffer_named(name);
      if (input && !buffers_[*input].is_output) checked_[*input] = true;
    }
  }

  void require_use(std::size_t index) const {
    const Buffer& buffer = buffers_[index];
    const auto names_it = [&](const std::vector<Argument>& arguments) {
      return std::ranges::count(arguments, std::optional(index), &Argument::buffer) > 0;
    };
    const auto uses_it = [&](const UserKernel& code) {
      return names_it(code.arguments) || names_it(code.symbols);
    };
    const bool has_other_use = checked_[index] || (baseline_ && uses_it(*baseline_));
    if (!uses_it(own_) && (buffer.is_output || !has_other_use)) {
      throw JobError(*declared_.places[index],
                     fmt::format("nothing uses the buffer '{}': it is not in 'args'", buffer.name));
    }
    if (buffer.is_output && !checked_[index] && reader_.spec.options.verify != VerifyMode::off) {
      throw JobError(*declared_.places[index],
                     fmt::format("nothing checks the output '{}': give it an 'expect', give the "
                                 "job a 'reference', or set 'verify: off'",
                                 buffer.name));
    }
  }

  CaseReader& reader_;
  const Node& kernel_;
  const std::vector<Buffer>& buffers_;
  std::vector<OutputCheck>& checks_;
  KernelBuffers declared_;
  CallReader calls_{reader_, declared_};
  UserKernel own_;
  std::optional<UserKernel> baseline_;
  std::optional<LaunchShape> baseline_launch_;
  std::optional<BorrowedReference> borrowed_;
  std::size_t borrowed_outputs_ = 0;
  // For an output, whether something checks it; for an input, whether a check reads it.
  std::vector<bool> checked_;
};

}  // namespace

void read_kernel_case(CaseReader& reader, const Node& kernel) {
  KernelCaseReader(reader, kernel).read();
}

}  // namespace gridrun
