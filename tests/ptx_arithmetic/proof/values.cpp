// Operands that reach the edges: of each type, of every narrower one, and of each rounding.
// The digests depend on every draw here, so each stands in a statement of its own.
#include <algorithm>

#include "ptx/arithmetic/soft_float.hpp"
#include "ptx_arithmetic/proof/proof.hpp"

namespace gridrun::ptx::proof {
namespace {

using arithmetic::FloatFormat;
using arithmetic::low_bits;
using arithmetic::Type;

template <class Value>
Value one_of(Random& random, std::initializer_list<Value> values) {
  return values.begin()[random() % values.size()];
}

int up_to(Random& random, int limit) { return static_cast<int>(random() % (limit + 1)); }

// Random at the top, then a tie or a near one.
Bits pick_pattern(Random& random, int width) {
  const int tail = up_to(random, width);
  const Bits half = tail == 0 ? 0 : Bits{1} << (tail - 1);
  const Bits ending = one_of<Bits>(random, {0, half, half, half + 1, half - 1, ~Bits{0}, 1});
  const Bits head = one_of<Bits>(random, {0, ~Bits{0}, random(), random(), random()});
  return ((head & ~low_bits(tail)) | (ending & low_bits(tail))) & low_bits(width);
}

Bits pick_integer(Random& random, int width) {
  Bits value = 0;
  switch (random() % 8) {
    case 0:
      return one_of<Bits>(random, {0, 1, ~Bits{0}, low_bits(width - 1), ~low_bits(width - 1)});
    case 1: return random() % 34;
    case 2: return (random() % 140) - 70;
    case 3:
      for (int i = 0; i < 8; ++i)
        value = value << 8 | one_of<Bits>(random, {0, 1, 0x7f, 0x80, 0xff});
      return value;
    case 4:
    case 5:
      value = pick_pattern(random, 1 + up_to(random, width - 1));
      return random() % 2 ? value : -value;
    default: return random();
  }
}

Bits with_exponent(FloatFormat format, int exponent, Bits fraction) {
  const Bits field = std::clamp<int>(exponent + format.bias(), 0, (1 << format.exponent_bits) - 1);
  return field << format.fraction_bits | fraction;
}

Bits pick_magnitude(Random& random, FloatFormat format) {
  const Bits smallest = Bits{1} << format.fraction_bits;
  const Bits one = format.one();
  const Bits infinity = format.infinity();
  const Bits fraction = pick_pattern(random, format.fraction_bits);
  switch (random() % 8) {
    case 0:
      return one_of<Bits>(random, {0, 0, one, infinity, infinity, infinity | fraction,
                                   format.sign() - 1, format.sign() - 9, fraction});
    case 1: {
      const Bits edge = one_of<Bits>(
          random, {2, smallest, smallest, one, one, one - smallest, one + smallest, infinity - 2});
      return edge + (random() % 4) - 2;
    }
    case 2: {  // where some format or integer type ends
      const int edge =
          one_of(random, {-1074, -1022, -149, -133, -126, -126, -63, -24, -16, -14, -9, -6,
                          7,     8,     15,   16,   23,   31,   32,  52,  63,  64,  127});
      return with_exponent(format, edge + up_to(random, 2) - 1, fraction);
    }
    case 3:
    case 4: return with_exponent(format, up_to(random, 16) - 8, fraction);
    case 5: return pick_moderate(random, format, 4);
    default: return random();
  }
}

Bits pick_element(Random& random, const Type& type) {
  if (!type.is_float()) return pick_integer(random, type.width) & low_bits(type.width);
  const Bits magnitude = pick_magnitude(random, type.format) & (type.format.sign() - 1);
  return magnitude | (random() & type.format.sign());
}

Type source_type(const arithmetic::Form& form, int source) {
  const auto [kind, width] = form.sources.at(source);
  for (const Type& type : {form.types[1], form.types[0]}) {
    if (type.kind == kind && type.width * type.count == width) return type;
  }
  return {kind, width};
}

}  // namespace

Bits pick_moderate(Random& random, FloatFormat format, int binades) {
  const int exponent = up_to(random, 2 * binades) - binades;
  return with_exponent(format, exponent,
                       random() & (format.sign() | low_bits(format.fraction_bits)));
}

Bits pick_value(Random& random, const Type& type) {
  const Bits low = pick_element(random, type);
  return type.count == 1 ? low : low | pick_element(random, type) << type.width;
}

std::vector<Type> operand_types(const arithmetic::Form& form) {
  std::vector<Type> types;
  types.reserve(form.source_count + 1);
  for (std::uint8_t i = 0; i < form.source_count; ++i) types.push_back(source_type(form, i));
  if (form.reads_carry) types.push_back({arithmetic::Kind::predicate, 1});
  return types;
}

void pick_operands(Random& random, std::span<const Type> types, std::span<Bits> operands) {
  for (std::size_t i = 0; i < types.size(); ++i) operands[i] = pick_value(random, types[i]);
  const Type& type = types[0];
  const Bits near = (random() % 3) - 1;
  const Bits sign = random() & type.format.sign();
  const Bits choice = random() % 8;
  if (choice == 0 && types.size() > 1) operands[1] = (operands[0] ^ sign) + near;
  if (choice == 1 && types.size() > 2 && type.is_float()) {
    const auto product =
        product_of(decode(operands[0], type.format), decode(operands[1], type.format));
    operands[2] = (encode(product, type.format, arithmetic::Rounding::nearest) ^ sign) + near;
  }
  for (std::size_t i = 0; i < types.size(); ++i) {  // what lies above an operand must not matter
    const Bits used = arithmetic::low_bits(types[i].width * types[i].count);
    operands[i] = (operands[i] & used) | (random() & ~used);
  }
}

}  // namespace gridrun::ptx::proof
