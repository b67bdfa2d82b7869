// PTX as it is written. Names are views of the module's text, which must outlive them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace gridrun::ptx {

// Text that is not PTX, or that asks for something that the interpreter lacks.
class PtxError : public std::runtime_error {
 public:
  explicit PtxError(const std::string& message, int line = 0)
      : std::runtime_error(message), line_(line) {}
  [[nodiscard]] int line() const { return line_; }  // in the PTX; 0 if the catcher knows it

 private:
  int line_;
};

enum class Space : std::uint8_t { generic, global, constant, shared, local, param, reg };

namespace syntax {

struct Type {
  char kind = 'b';  // b, u, s, f, or p for a predicate
  int bits = 0;

  [[nodiscard]] unsigned bytes() const { return (bits + 7) / 8; }
};

// Both take a word without its dot, such as "u32" or "shared::cta".
std::optional<Type> find_type(std::string_view word);
std::optional<Space> find_space(std::string_view word);

struct Operand {
  enum class Kind : std::uint8_t {
    name,     // with `bits` as an offset
    integer,  // and the next two: `bits` is the value
    f32,
    f64,
    address,  // [name + bits]
    vector,   // {a, b}
    list,     // (a, b)
    pair,     // a|b
  };
  Kind kind = Kind::name;
  std::string_view name;
  std::uint64_t bits = 0;
  bool inverted = false;  // !p
  bool negated = false;   // -r
  std::vector<Operand> items;
};

// A literal's bits as a value of `type`.
std::uint64_t literal_bits(const Operand& literal, Type type);

// A place in an initial value that holds some bytes of a variable's or a function's address.
struct Relocation {
  std::uint64_t offset;
  std::string_view symbol;
  std::uint64_t addend;
  unsigned first_byte;
  unsigned bytes;
};

struct Variable {
  std::string_view name;
  Space space = Space::reg;
  Type type;
  unsigned vector_size = 1;
  std::uint64_t bytes = 0;  // 0 for an array of no stated size
  std::uint64_t alignment = 1;
  std::uint64_t numbered = 0;  // the 9 of %r<9>
  bool external = false;
  bool managed = false;
  std::vector<std::uint8_t> initial;  // zeros follow
  std::vector<Relocation> relocations;
};

// The line of the source that a statement came from. File 0 is the PTX itself.
struct Position {
  int file = 0;
  int line = 0;
  bool from_toolkit = false;  // the code is from a header of the CUDA toolkit
  bool in_toolkit = false;    // and was not inlined into the user's, so the line is there too
};

struct Statement {
  enum class Kind : std::uint8_t { instruction, label, targets, variable, open, close };
  Kind kind = Kind::instruction;
  std::string name;  // the opcode with its modifiers, or the label
  std::optional<Operand> guard;
  std::vector<Operand> operands;
  Variable variable;
  int line = 0;
  Position position;
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  // Its limits, such as "maxntid", with their numbers.
  std::map<std::string_view, std::vector<std::uint64_t>> attributes;
  std::string_view body;  // with its braces; empty if it is only declared
  int body_line = 0;
};

struct Module {
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::map<int, std::string> files;
};

// Leaves the bodies unread, so that a fault in one stops only the kernels that need it.
Module parse_module(std::string_view text);
std::vector<Statement> parse_body(const Module& module, const Function& function);

}  // namespace syntax
}  // namespace gridrun::ptx
