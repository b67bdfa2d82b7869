// Turns mismatches into messages that lead to the bug.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/launch_shape.hpp"
#include "verify/mismatches.hpp"

namespace gridrun {

struct BufferContext {
  std::string_view name;
  const Shape& shape;
  // The launch, if the user chose it: then it may be the cause.
  std::optional<LaunchShape> launch;
  std::span<const SharedArray> inputs;  // those that are held; null for the other buffers
};

// `zone` holds the mismatches for one guard zone.
std::string explain_stray_writes(const BufferContext& buffer, const Mismatches& zone,
                                 bool past_end);
std::string explain_modified_input(const BufferContext& input, const Mismatches& found);
std::string explain_unwritten(const BufferContext& output, const Mismatches& found,
                              std::uint64_t unwritten);
// For an in-place output.
std::string explain_unchanged(const BufferContext& output, const Mismatches& found,
                              const Criterion& criterion);
std::string explain_mismatch(const BufferContext& output, const Mismatches& found,
                             const Criterion& criterion);

// One element, from the low bytes of `bits`.
std::string format_bits(Dtype dtype, std::uint64_t bits);

}  // namespace gridrun
