// What atomic instructions compute. Most have the bits of an ordinary instruction.
#include <string>

#include "ptx/arithmetic/arithmetic.hpp"
#include "ptx/arithmetic/soft_float.hpp"
#include "ptx/arithmetic/syntax.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

constexpr auto atomic_patterns = std::to_array<std::string_view>({
    "and|or|xor|exch b32|b64",
    "cas BITS",
    "inc|dec u32",
    "add u32|s32|u64|f32|f64",
    "min|max WORDS",
    "add|min|max noftz F16|BF16",
});

Bits add_shared_f64(Bits old, Bits b, Bits) {
  return fused_f64(f64.one(), old, b, Rounding::nearest);
}

// The memory system does not quiet a NaN.
Bits add_global_f64(Bits old, Bits b, Bits) {
  if (is_nan(b, f64)) return b;
  return is_nan(old, f64) ? old : add_shared_f64(old, b, 0);
}

AtomicFunction atomic_function(std::string_view opcode, std::string_view type_name, bool shared) {
  if (opcode == "exch") return [](Bits, Bits b, Bits) { return b; };
  if (opcode == "cas") return [](Bits old, Bits b, Bits c) { return old == b ? c : old; };
  if (opcode == "inc") return [](Bits old, Bits b, Bits) { return old >= b ? 0 : old + 1; };
  if (opcode == "dec")
    return [](Bits old, Bits b, Bits) { return old == 0 || old > b ? b : old - 1; };
  if (type_name == "f64") return shared ? add_shared_f64 : add_global_f64;
  const char* separator = type_name == "f32" && !shared ? ".ftz." : ".";
  const Form form = find_operation(std::string(opcode).append(separator).append(type_name)).form;
  return [form](Bits old, Bits b, Bits) {
    const auto [kind, width] = form.results[0];
    const bool is_signed = kind == Kind::signed_integer;
    Lane lane{extended(old, width, is_signed), extended(b, width, is_signed)};
    return form.definition(form, lane);
  };
}

}  // namespace

AtomicFunction find_atomic(std::string_view name, bool in_shared_memory) {
  Matcher matcher(name);
  for (const std::string_view pattern : atomic_patterns) {
    const auto words = matcher.match(Pattern(pattern));
    if (!words) continue;
    const Type type = decode_modifiers(*words).type();
    return [function = atomic_function(words->front(), words->back(), in_shared_memory),
            mask = low_bits(type.width * type.count)](Bits old, Bits b, Bits c) {
      return function(old & mask, b & mask, c) & mask;
    };
  }
  matcher.fail();
}

std::vector<std::string> all_atomic_names() {
  std::vector<std::string> names;
  for (const std::string_view pattern : atomic_patterns) {
    for (std::string& name : Pattern(pattern).names()) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace gridrun::ptx::arithmetic
