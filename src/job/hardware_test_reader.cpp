#include "job/hardware_test_reader.hpp"

#include <fmt/format.h>

namespace gridrun {
namespace {

HardwareTest read_memory_test(CaseReader& reader) {
  const std::optional<Number> given = reader.params.find(memory_test_op.param);
  const double fraction = given ? given->real() : 0.9;
  if (fraction > 0 && fraction <= 0.99) return {.fraction = fraction};
  throw JobError(*reader.job.find("params")->find(memory_test_op.param),
                 "fraction must be above 0, and at most 0.99");
}

HardwareTest read_copy(CaseReader& reader) {
  HardwareTest test{.kind = HardwareTest::Kind::to_device, .bytes = 256 << 20};
  if (const Node* const path = reader.params.word(copy_op.param)) {
    const Words paths = Words(hardware_test_names).subspan(1);
    test.kind = static_cast<HardwareTest::Kind>(1 + as_choice(*path, "path", paths));
  }
  reader.with_key("dtype", [&](const Node& node) { reader.spec.dtype = read_dtype(node); });
  reader.with_key("shape", [&](const Node& node) {
    test.bytes = size_of(stored_as(reader.spec.dtype));
    for (const std::uint64_t size : reader.params.shape(node, "shape")) {
      test.bytes = saturating_multiply(test.bytes, size);
    }
    if (test.bytes == 0) throw JobError(node, "a copy needs at least one element");
  });
  return test;
}

}  // namespace

const HardwareOp* find_hardware_op(const Node* op) {
  for (const HardwareOp& known : hardware_ops) {
    if (op && is_word(*op, known.name)) return &known;
  }
  return nullptr;
}

void read_hardware_test(CaseReader& reader, const HardwareOp& op) {
  for (const std::string_view key : {"kernel", "program", "command", "metrics", "inputs", "outputs",
                                     "expect", "launch", "args", "reference"}) {
    reader.with_key(key, [&](const Node& node) {
      throw JobError(node, fmt::format("{} has no '{}': it writes and checks patterns of its own",
                                       op.name, key));
    });
  }
  reader.spec.program = {
      .name = std::string(op.name),
      .code = op.name == copy_op.name ? read_copy(reader) : read_memory_test(reader)};
}

}  // namespace gridrun
