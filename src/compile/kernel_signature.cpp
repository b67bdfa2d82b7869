#include "compile/kernel_signature.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

struct KnownType {
  char kind;
  unsigned size;
  std::string_view name;
  std::optional<Dtype> dtype;
};

constexpr auto known_types = std::to_array<KnownType>({
    {'f', 4, "float", Dtype::f32},
    {'f', 8, "double", Dtype::f64},
    {'f', 2, "__half", Dtype::f16},
    {'h', 2, "__nv_bfloat16", Dtype::bf16},
    {'i', 4, "int", Dtype::i32},
    {'i', 8, "long long", Dtype::i64},
    {'u', 4, "unsigned int", Dtype::u32},
    {'u', 1, "unsigned char", Dtype::u8},
    {'u', 8, "size_t"},
    {'i', 2, "short"},
    {'u', 2, "unsigned short"},
    {'i', 1, "char"},
    {'b', 1, "bool"},
    {'v', 0, "void"},
});

const KnownType* known_type(const CppType& type) {
  const auto* found = std::ranges::find_if(known_types, [&](const KnownType& known) {
    return known.kind == type.kind && known.size == type.size;
  });
  return found == known_types.end() ? nullptr : found;
}

std::string describe(const CppType& type) {
  const KnownType* const known = known_type(type);
  return std::string(known ? known->name : "<other type>") + (type.is_pointer ? "*" : "");
}

// Throws BadInput with the end of a sentence about the argument.
std::uint64_t scalar_bits(const CppType& type, const Number& number) {
  const KnownType* const known = known_type(type);
  if (!known) throw BadInput("which a job cannot give; pass its fields one by one");
  if (known->dtype && !is_integer(*known->dtype)) {
    const std::uint64_t bits = element_bits(*known->dtype, number);
    const Number rounded = element_at(*known->dtype, std::as_bytes(std::span(&bits, 1)), 0);
    if (std::isfinite(rounded.real()) == std::isfinite(number.real())) return bits;
  } else {
    const std::optional<Int128> whole = number.whole();
    if (!whole) {
      throw BadInput(fmt::format("and {} is not whole; use // or ceil", to_string(number)));
    }
    const Int128 values = type.kind == 'b' ? 2 : Int128{1} << (8 * type.size);
    const Int128 least = type.kind == 'i' ? -values / 2 : 0;
    if (*whole >= least && *whole < least + values) return static_cast<std::uint64_t>(*whole);
  }
  throw BadInput(fmt::format("which cannot hold {}", to_string(number)));
}

void require_element_type(const CppType& type, const Argument& argument, const Buffer& buffer) {
  const KnownType* const known = known_type(type);
  if (type.kind == 'v' || argument.reinterpret || (known && known->dtype == buffer.dtype)) return;
  throw BadInput(
      fmt::format("but '{}' holds {}; change its dtype, or add 'reinterpret: true' to it",
                  buffer.name, name_of(buffer.dtype)));
}

void check_argument(const CppType& type, const Argument& argument,
                    std::span<const Buffer> buffers) {
  if (argument.number) {
    if (type.is_pointer) throw BadInput("but it is given a number, not a buffer or null");
    scalar_bits(type, *argument.number);
  } else if (!type.is_pointer) {
    throw BadInput(
        fmt::format("but it is given {}, not a number", argument.buffer ? "a buffer" : "null"));
  } else if (argument.buffer) {
    require_element_type(type, argument, buffers[*argument.buffer]);
  }
}

}  // namespace

std::vector<std::uint64_t> find_table(std::string_view library, std::uint64_t marker) {
  const std::size_t at = library.find({reinterpret_cast<const char*>(&marker), sizeof marker});
  if (at == std::string_view::npos) return {};
  const auto word = [&](std::size_t index) {
    std::uint64_t value = 0;
    library.copy(reinterpret_cast<char*>(&value), sizeof value, at + (index * sizeof value));
    return value;
  };
  std::vector<std::uint64_t> codes(word(1));
  for (std::size_t i = 0; i < codes.size(); ++i) codes[i] = word(i + 2);
  return codes;
}

std::vector<CppType> decode_types(std::span<const std::uint64_t> codes) {
  std::vector<CppType> types;
  for (const std::uint64_t code : codes) {
    types.push_back({.kind = static_cast<char>(code & 0xffU),
                     .size = static_cast<unsigned>((code >> 8) & 0xffU),
                     .is_pointer = ((code >> 16) & 1U) != 0,
                     .symbol_bytes = code >> 24});
  }
  return types;
}

void check_arguments(std::string_view function, std::span<const CppType> parameters,
                     std::span<const Argument> arguments, std::span<const Buffer> buffers) {
  if (parameters.size() != arguments.size()) {
    std::vector<std::string> types(parameters.size());
    std::ranges::transform(parameters, types.begin(), describe);
    throw BadInput(fmt::format("{}({}) takes {}, but args has {}", function, fmt::join(types, ", "),
                               counted(parameters.size(), "argument"), arguments.size()));
  }
  std::vector<std::string> problems;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    try {
      check_argument(parameters[i], arguments[i], buffers);
    } catch (const BadInput& problem) {
      problems.push_back(fmt::format("argument {} of {} ('{}') is {}, {}", i + 1, function,
                                     arguments[i].text, describe(parameters[i]), problem.what()));
    }
  }
  if (!problems.empty()) throw BadInput(fmt::format("{}", fmt::join(problems, "\n")));
}

void check_symbol(std::string_view symbol, const CppType& type, const Argument& argument,
                  const Buffer& buffer) {
  try {
    require_element_type(type, argument, buffer);
    if (buffer.bytes() > type.symbol_bytes) {
      throw BadInput(fmt::format("with {} bytes in all, but '{}' has {}", type.symbol_bytes,
                                 buffer.name, buffer.bytes()));
    }
  } catch (const BadInput& problem) {
    throw BadInput(
        fmt::format("the symbol '{}' holds {}, {}", symbol, describe(type), problem.what()));
  }
}

PackedArguments::PackedArguments(std::span<const CppType> parameters,
                                 std::span<const Argument> arguments,
                                 std::span<std::byte* const> buffers)
    : values_(arguments.size()) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.buffer) values_[i] = reinterpret_cast<std::uintptr_t>(buffers[*argument.buffer]);
    if (argument.number) values_[i] = scalar_bits(parameters[i], *argument.number);
    pointers_.push_back(&values_[i]);
  }
}

}  // namespace gridrun
