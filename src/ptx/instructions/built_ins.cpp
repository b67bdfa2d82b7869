// The functions that a GPU's driver supplies to device code: printf, assert, malloc and free.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <cstring>

#include "base/text.hpp"
#include "ptx/execute/access.hpp"
#include "ptx/execute/grid.hpp"
#include "ptx/instructions/instructions.hpp"

namespace gridrun::ptx {
namespace {

constexpr std::size_t most_printed_bytes = 64 << 20;
constexpr std::size_t longest_field = 1 << 16;

// One lane's call of a built-in function.
class Caller {
 public:
  Caller(Warp& own_warp, unsigned own_lane, const Site& site)
      : warp(own_warp), lane(own_lane), site_(site) {}

  [[nodiscard]] std::uint64_t argument(std::size_t number) const {
    const Frame& frame = warp.frame();
    std::uint64_t value = 0;
    const Passed& passed = frame.function.parameters[number];
    std::memcpy(&value, frame.data_of(passed, lane), std::min(passed.size, 8U));
    return value;
  }

  [[nodiscard]] std::uint64_t read(Address address, unsigned size) const {
    Access access(site_, Space::generic, size, lane_bit(lane));
    access.addresses.fill(address);
    AccessBytes bytes;
    AccessStates states;
    load(warp, access, bytes.data(), states);
    Unset unset = states.unset_at(size, 0, size);
    if (unset.lanes != 0) warp.report_unset(unset, unset.lanes, "is printed");
    std::uint64_t value = 0;
    std::memcpy(&value, &bytes[std::size_t{lane} * size], size);
    return value;
  }

  [[nodiscard]] std::string read_text(Address address, std::size_t limit = longest_field) const {
    if (address == 0) return "(null)";
    std::string text;
    while (text.size() < limit) {
      const auto next = static_cast<char>(read(address + text.size(), 1));
      if (next == '\0') break;
      text += next;
    }
    return text;
  }

  Warp& warp;
  unsigned lane;

 private:
  const Site& site_;
};

// Formats one call of printf, whose arguments lie in a buffer, each aligned to its size.
class Printer {
 public:
  explicit Printer(const Caller& caller) : caller_(caller), next_(caller.argument(1)) {}

  std::string format(std::string_view pattern) {
    std::string text;
    while (!pattern.empty()) {
      const std::size_t start = std::min(pattern.find('%'), pattern.size());
      const std::size_t end = pattern.find_first_not_of("#0- +.*123456789hlzjt", start + 1);
      text += pattern.substr(0, end == std::string_view::npos ? end : start);
      if (end == std::string_view::npos) break;
      text += convert(pattern.substr(start, end - start), pattern[end]);
      pattern.remove_prefix(end + 1);
    }
    return text;
  }

  [[nodiscard]] unsigned arguments_taken() const { return taken_; }

 private:
  std::uint64_t take(unsigned size) {
    ++taken_;
    next_ = round_up(next_, size) + size;
    return caller_.read(next_ - size, size);
  }

  template <class Value>
  static std::string formatted(const std::string& pattern, Value value) {
    const int length = std::snprintf(nullptr, 0, pattern.c_str(), value);
    std::string text(std::clamp<int>(length, 0, longest_field), '\0');
    std::snprintf(text.data(), text.size() + 1, pattern.c_str(), value);
    return text;
  }

  // `options` is all from the '%' to the letter.
  std::string convert(std::string_view options, char letter) {
    std::string pattern;
    for (const char c : options) {
      if (c == '*') pattern += std::to_string(static_cast<std::int32_t>(take(4)));
      if (c < 'a' && c != '*') pattern += c;
    }
    const bool wide = options.find_first_of("lzjt") != std::string_view::npos;
    const auto is_one_of = [&](std::string_view letters) {
      return letters.find(letter) != std::string_view::npos;
    };
    if (is_one_of("diouxX") && wide) return formatted(pattern + 'l' + letter, take(8));
    if (is_one_of("diouxXc")) {
      pattern.append(letter == 'c' ? 0 : std::min<long>(std::ranges::count(options, 'h'), 2), 'h');
      return formatted(pattern + letter, static_cast<std::uint32_t>(take(4)));
    }
    if (is_one_of("eEfFgGaA")) return formatted(pattern + letter, std::bit_cast<double>(take(8)));
    if (letter == 'p') return formatted(pattern + letter, std::bit_cast<const void*>(take(8)));
    if (letter != 's') return letter == '%' ? "%" : std::string(options) + letter;
    // With a precision, the text need not end in a zero.
    const std::size_t dot = pattern.find('.');
    const std::size_t limit =
        dot == std::string::npos ? longest_field : std::strtoul(&pattern[dot + 1], nullptr, 10);
    return formatted(pattern + letter,
                     caller_.read_text(take(8), std::min(limit, longest_field)).c_str());
  }

  const Caller& caller_;
  Address next_;
  unsigned taken_ = 0;
};

std::uint64_t print(const Caller& caller) {
  if (caller.argument(0) == 0) return ~std::uint64_t{0};
  Printer printer(caller);
  const std::string text = printer.format(caller.read_text(caller.argument(0)));
  std::string& printed = caller.warp.grid.result.printed;
  if (printed.size() < most_printed_bytes) printed += text;
  return printer.arguments_taken();
}

std::uint64_t fail_assertion(const Caller& caller) {
  caller.warp.stop(Ending::failed_assertion, caller.lane, "asserts",
                   fmt::format("the assertion '{}' fails",
                               printable(shortened(caller.read_text(caller.argument(0)), 200))));
}

std::uint64_t allocate_on_heap(const Caller& caller) {
  Grid& grid = caller.warp.grid;
  const std::uint64_t size = caller.argument(0);
  const std::uint64_t used =
      std::min(grid.memory.bytes_owned_by(Owner::heap), grid.launch.heap_bytes);
  if (size > grid.launch.heap_bytes - used) return 0;
  const Party party = caller.warp.party(caller.lane, "");
  return grid.memory.allocate(fmt::format("(malloc at line {})", party.line), size, Owner::heap)
      .address;
}

std::uint64_t free_on_heap(const Caller& caller) {
  const Address address = caller.argument(0);
  if (address == 0) return 0;
  Memory& memory = caller.warp.grid.memory;
  Allocation* allocation = memory.find(address);
  if (!allocation || allocation->address != address || allocation->owner != Owner::heap) {
    caller.warp.stop(Ending::invalid_address, caller.lane, "frees",
                     "free is given a pointer that malloc did not return");
  }
  if (allocation->freed) {
    caller.warp.stop(Ending::invalid_address, caller.lane, "frees",
                     allocation->name + " is freed twice");
  }
  memory.release(*allocation);
  return 0;
}

std::uint64_t set_condition(const Caller& caller) {
  const Allocation* const condition = caller.warp.grid.memory.find(caller.argument(0));
  if (!condition || condition->name != condition_name) {
    caller.warp.stop(Ending::invalid_address, caller.lane, "calls",
                     "cudaGraphSetConditional is given no condition's handle");
  }
  std::atomic_ref(*reinterpret_cast<unsigned*>(condition->data)) =
      static_cast<unsigned>(caller.argument(1));
  return 0;
}

struct BuiltIn {
  std::string_view name;
  std::size_t arguments;
  std::uint64_t (*call)(const Caller&);
};

constexpr std::array<BuiltIn, 7> built_ins{{
    {"vprintf", 2, print},
    {"__assertfail", 1, fail_assertion},
    {"malloc", 1, allocate_on_heap},
    {"__nv_aligned_device_malloc", 1, allocate_on_heap},
    {"__cuda_syscall_aligned_malloc", 1, allocate_on_heap},
    {"free", 1, free_on_heap},
    {"cudaGraphSetConditional", 2, set_condition},
}};

class RunBuiltIn final : public Instruction {
 public:
  RunBuiltIn(const BuiltIn& built_in, const Site& own_site)
      : built_in_(built_in), site_(own_site) {}

  void execute(Warp& warp, LaneMask lanes) const override {
    const Frame& frame = warp.frame();
    for (const unsigned lane : EachLane(lanes)) {
      const std::uint64_t value = built_in_.call(Caller(warp, lane, site_));
      for (const Passed& result : frame.function.results) {
        std::memcpy(frame.data_of(result, lane), &value, std::min(result.size, 8U));
      }
    }
  }

 private:
  const BuiltIn& built_in_;
  const Site& site_;
};

}  // namespace

bool is_built_in(std::string_view name) {
  return std::ranges::count(built_ins, name, &BuiltIn::name) > 0;
}

Made make_built_in(std::string_view name, const Function& function, Kernel& kernel) {
  const auto* built_in = std::ranges::find(built_ins, name, &BuiltIn::name);
  const auto is_empty = [](const Passed& passed) { return passed.size == 0; };
  if (built_in == built_ins.end() || function.parameters.size() < built_in->arguments ||
      std::ranges::any_of(function.parameters, is_empty) ||
      std::ranges::any_of(function.results, is_empty)) {
    throw PtxError(fmt::format("'{}' is not defined in this file", function.name));
  }
  kernel.blocks_interact |= built_in->call != fail_assertion;
  kernel.uses_heap |= built_in->call == allocate_on_heap || built_in->call == free_on_heap;
  const auto number = static_cast<std::uint32_t>(kernel.sites.size());
  return std::make_unique<RunBuiltIn>(
      *built_in, kernel.sites.emplace_back(Site{.number = number, .reads = true}));
}

}  // namespace gridrun::ptx
