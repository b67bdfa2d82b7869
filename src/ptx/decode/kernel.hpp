// A kernel, and the functions that it calls, decoded and ready to run.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ptx/addresses.hpp"
#include "ptx/finding.hpp"
#include "ptx/lanes.hpp"
#include "ptx/syntax/syntax.hpp"

namespace gridrun::ptx {

class Warp;
struct Site;

// A register or a constant in a frame: a LaneMask for a predicate, 32 std::uint64_t for 64 bits,
// and 32 std::uint32_t for all narrower values.
struct Slot {
  std::int32_t offset = 0;   // constants lie below 0
  std::uint32_t number = 0;  // of its record of unset lanes; 0 for a constant
  std::uint8_t bits = 0;     // 0 if there is no such operand

  explicit operator bool() const { return bits != 0; }
  [[nodiscard]] bool wide() const { return bits == 64; }
};

using Label = std::uint32_t;  // an index into Function::labels

// Where control may go after an instruction, if not only to the next.
struct Exits {
  std::vector<Label> targets;
  bool goes_on = true;
};

class Instruction {
 public:
  Instruction() = default;
  Instruction(const Instruction&) = delete;
  Instruction& operator=(const Instruction&) = delete;
  virtual ~Instruction() = default;

  // `lanes` are the active lanes whose guard holds, and never none.
  virtual void execute(Warp& warp, LaneMask lanes) const = 0;
  [[nodiscard]] virtual Exits exits() const { return {}; }

  Slot guard;
  LaneMask guard_flip = 0;  // all lanes for `@!p`
  std::uint8_t weight = 0;  // 1, or 0 if the decoder added it
  syntax::Position position;
  const Site* site = nullptr;  // if it touches memory
};

enum class Scope : std::uint8_t { none, block, device };

// An instruction's access to memory, as the race checker needs to know it.
struct Site {
  std::uint32_t number = 0;
  syntax::Position position;
  bool reads = false;
  bool writes = false;
  Scope scope = Scope::none;  // none for a plain access
  bool is_volatile = false;
  bool compares = false;  // atom.cas
  unsigned element_size = 1;

  [[nodiscard]] std::string_view verb() const;
};

// An argument or a result: a register, or else bytes of the frame's parameter area.
struct Passed {
  Slot slot;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

struct Function {
  std::string name;
  std::vector<std::unique_ptr<Instruction>> code;
  std::vector<std::uint32_t> labels;  // places in `code`
  std::vector<Passed> parameters;
  std::vector<Passed> results;
  std::vector<std::uint32_t> constants;  // the part of a frame below offset 0
  std::uint32_t register_bytes = 0;
  std::uint32_t register_count = 1;
  std::uint32_t parameter_bytes = 0;  // for each thread, as is the next
  std::uint32_t local_bytes = 0;
  bool built_in = false;
};

struct SharedArray {
  std::string name;
  std::uint64_t size = 0;
  bool dynamic = false;   // the launch gives its size
  bool reserved = false;  // the toolkit's own, which counts against no limit
};

struct KernelParameter {
  std::uint32_t offset;
  std::uint32_t size;
};

// Something that a kernel holds and that the interpreter cannot run.
struct Unsupported {
  Party at;
  std::string message;

  [[nodiscard]] std::string text() const;
};

struct Kernel {
  std::string name;
  const syntax::Function* declaration = nullptr;
  const std::map<int, std::string>* files = nullptr;
  const Function* entry = nullptr;
  std::map<Address, Function> functions;
  std::vector<KernelParameter> parameters;
  std::uint32_t parameter_bytes = 0;
  std::vector<SharedArray> shared_arrays;
  std::deque<Site> sites;
  // A launch stops only if it reaches one of these.
  std::vector<Unsupported> unsupported;
  bool blocks_interact = false;  // through global atomics, volatile accesses, fences or printing
  // What it uses that can give other bits on a GPU, such as "atomics".
  std::string_view may_differ_because;
  bool uses_heap = false;
  bool has_fence = false;
  bool polls = false;  // a loop that stores nothing reads a volatile or an atomic value
  bool polls_volatile = false;

  [[nodiscard]] std::uint64_t static_shared_bytes() const;
  [[nodiscard]] std::uint64_t most_threads() const;
  [[nodiscard]] Party party(syntax::Position position, std::string action = {}) const;
};

}  // namespace gridrun::ptx
