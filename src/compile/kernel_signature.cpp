#include "compile/kernel_signature.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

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
    {'u', 8, "size_t", Dtype::u64},
    {'i', 2, "short", Dtype::i16},
    {'u', 2, "unsigned short", Dtype::u16},
    {'i', 1, "char", Dtype::i8},
    {'b', 1, "bool", Dtype::boolean},
    {'e', 1, "__nv_fp8_e4m3", Dtype::f8e4m3},
    {'f', 1, "__nv_fp8_e5m2", Dtype::f8e5m2},
    {'v', 0, "void"},
});

const KnownType* known_type(const CppType& type) {
  const auto* found = std::ranges::find_if(known_types, [&](const KnownType& known) {
    return known.kind == type.kind && known.size == type.size;
  });
  return found == known_types.end() ? nullptr : found;
}

std::string describe(const CppType& type) {
  if (type.kind == 's') return "cudaStream_t";
  if (type.kind == 'x') return fmt::format(".b{}", 8 * type.size);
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

// A parameter of PTX or a cubin takes the type that the job states.
CppType stated_type(const CppType& type, const Argument& argument) {
  if (type.kind != 'x') return type;
  if (!argument.number) {
    if (type.size != sizeof(void*)) throw BadInput("which is too small for a pointer");
    return {.kind = 'v', .is_pointer = true};
  }
  if (!argument.dtype) {
    throw BadInput(
        fmt::format("so state its type, as in {{i{}: {}}}", 8 * type.size, argument.text));
  }
  const KnownType& stated = *std::ranges::find(known_types, argument.dtype, &KnownType::dtype);
  if (stated.size != type.size) throw BadInput(fmt::format("not {}", name_of(*argument.dtype)));
  return {stated.kind, stated.size};
}

bool is_wider_float(const CppType& type, Dtype dtype) {
  return type.kind == 'f' && type.size >= 4 && !is_integer(dtype) && size_of(dtype) < type.size;
}

void check_argument(const CppType& type, const Argument& argument, std::span<const Buffer> buffers,
                    bool may_widen) {
  if (type.kind == 's') {
    if (argument.buffer || argument.number) throw BadInput("so it takes 'stream' or null");
  } else if (argument.is_stream) {
    throw BadInput("not cudaStream_t");
  } else if (argument.number) {
    if (type.is_pointer) throw BadInput("but it is given a number, not a buffer or null");
    if (argument.dtype && argument.dtype != dtype_of(type)) {
      throw BadInput(fmt::format("not {}", name_of(*argument.dtype)));
    }
    scalar_bits(type, *argument.number);
  } else if (!type.is_pointer) {
    throw BadInput(
        fmt::format("but it is given {}, not a number", argument.buffer ? "a buffer" : "null"));
  } else if (argument.buffer) {
    const Buffer& buffer = buffers[*argument.buffer];
    if (!may_widen || !is_wider_float(type, buffer.dtype)) {
      require_element_type(type, argument, buffer);
    }
  }
}

std::string describe(const CppFunction& function) {
  std::vector<std::string> types;
  types.reserve(function.parameters.size());
  for (const CppType& type : function.parameters) types.push_back(describe(type));
  return fmt::format("{}({})", function.name, fmt::join(types, ", "));
}

// Empty if the call fits.
std::string problems_of(const CppFunction& function, Role role, std::span<const Argument> arguments,
                        std::span<const Buffer> buffers) {
  const bool wants_kernel = role == Role::kernel;
  if (function.is_kernel.value_or(wants_kernel) != wants_kernel) {
    if (wants_kernel) return function.name + " is a host function, so the job takes no 'launch'";
    return fmt::format("{} is a kernel, {}", function.name,
                       role == Role::launcher ? "so the job needs 'launch: {block: ...}'"
                                              : "and this must be a host function");
  }
  const std::vector<CppType>& parameters = function.parameters;
  if (parameters.size() != arguments.size()) {
    if (role == Role::setup) return describe(function) + " is the setup, which takes no arguments";
    return fmt::format("{} takes {}, but args has {}", describe(function),
                       counted(parameters.size(), "argument"), arguments.size());
  }
  std::vector<std::string> problems;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    try {
      check_argument(stated_type(parameters[i], arguments[i]), arguments[i], buffers,
                     role == Role::reference);
    } catch (const BadInput& problem) {
      problems.push_back(fmt::format("argument {} of {} ('{}') is {}, {}", i + 1, function.name,
                                     arguments[i].text, describe(parameters[i]), problem.what()));
    }
  }
  return fmt::to_string(fmt::join(problems, "\n"));
}

// Of the overloads that fit, the best has the fewest arguments that are not its own type.
std::size_t conversions_of(const CppFunction& function, std::span<const Argument> arguments,
                           std::span<const Buffer> buffers) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    const std::optional<Dtype> dtype = dtype_of(function.parameters[i]);
    if (argument.buffer && dtype != buffers[*argument.buffer].dtype) ++count;
    if (argument.number && dtype && is_integer(*dtype) != argument.number->is_integer()) ++count;
  }
  return count;
}

}  // namespace

std::optional<Dtype> dtype_of(const CppType& type) {
  const KnownType* const known = known_type(type);
  return known ? known->dtype : std::nullopt;
}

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

const CppFunction& choose_function(std::span<const CppFunction> functions, std::string_view name,
                                   Role role, std::span<const Argument> arguments,
                                   std::span<const Buffer> buffers) {
  std::multimap<std::size_t, const CppFunction*> fitting;
  std::vector<std::string> problems;
  std::string each_problem;
  for (const CppFunction& function : functions) {
    if (function.name != name) continue;
    problems.push_back(problems_of(function, role, arguments, buffers));
    each_problem += fmt::format("\n{}: {}", describe(function), problems.back());
    if (problems.back().empty()) {
      fitting.emplace(conversions_of(function, arguments, buffers), &function);
    }
  }
  if (fitting.empty()) {
    throw BadInput(problems.size() == 1
                       ? problems.front()
                       : fmt::format("args fit no overload of {}:{}", name, each_problem));
  }
  const auto best = fitting.begin();
  if (fitting.count(best->first) > 1) {
    throw BadInput(fmt::format("args fit both {} and {}; state a number's type, as in {{i32: n}}",
                               describe(*best->second), describe(*std::next(best)->second)));
  }
  return *best->second;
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
                                 std::span<std::byte* const> buffers, void* stream)
    : values_(arguments.size()) {
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.buffer) values_[i] = reinterpret_cast<std::uintptr_t>(buffers[*argument.buffer]);
    if (argument.number)
      values_[i] = scalar_bits(stated_type(parameters[i], argument), *argument.number);
    if (argument.is_stream) values_[i] = reinterpret_cast<std::uintptr_t>(stream);
    pointers_.push_back(&values_[i]);
  }
}

}  // namespace gridrun
