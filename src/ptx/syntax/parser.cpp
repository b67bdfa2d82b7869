#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "ptx/syntax/declarations.hpp"
#include "ptx/syntax/syntax.hpp"
#include "ptx/syntax/tokens.hpp"

namespace gridrun::ptx::syntax {
namespace {

// Parts of the paths under which nvcc finds its own headers.
constexpr std::array<std::string_view, 8> toolkit_folders{
    "/bin/../",      "/include/cccl/",  "/include/cub/",  "/include/thrust/",
    "/include/crt/", "/usr/local/cuda", "/include/cuda/", "/usr/include/"};

int take_small_number(Tokens& tokens) {
  return static_cast<int>(tokens.take_integer() % (1U << 30));
}

void skip_statement(Tokens& tokens) {
  while (!tokens.accept(";")) tokens.take();
}

void take_attributes(Tokens& tokens, Function& function) {
  static constexpr std::array<std::string_view, 12> known{
      ".maxntid",  ".reqntid",           ".minnctapersm",    ".maxnctapersm",
      ".maxnreg",  ".reqnctapercluster", ".explicitcluster", ".maxclusterrank",
      ".noreturn", ".blocksareclusters", ".abi_preserve",    ".abi_preserve_control"};
  while (true) {
    if (tokens.accept(".pragma")) {
      skip_statement(tokens);
    } else if (std::ranges::count(known, tokens.peek()) > 0) {
      auto& numbers = function.attributes[tokens.take().substr(1)];
      while (tokens.kind() == Tokens::Kind::number || tokens.accept(",")) {
        numbers.push_back(tokens.take_integer());
      }
    } else {
      return;
    }
  }
}

class ModuleParser {
 public:
  explicit ModuleParser(std::string_view text) : tokens_(text, 1) {}

  Module parse() && {
    tokens_.expect(".version");
    tokens_.expect(Tokens::Kind::number, "a version");
    while (tokens_.kind() != Tokens::Kind::end) take_item();
    return std::move(module_);
  }

 private:
  void take_item() {
    const bool external = tokens_.accept(".extern");
    while (tokens_.accept(".visible") || tokens_.accept(".weak") || tokens_.accept(".common")) {
    }
    if (at_declaration(tokens_)) {
      for (Variable& variable : take_declaration(tokens_)) {
        variable.external = external;
        module_.variables.push_back(std::move(variable));
      }
    } else if (tokens_.peek() == ".entry" || tokens_.peek() == ".func") {
      take_function();
    } else {
      take_directive();
    }
  }

  void take_directive() {
    if (tokens_.accept(".target")) {
      do {
        tokens_.expect(Tokens::Kind::word, "a target");
      } while (tokens_.accept(","));
    } else if (tokens_.accept(".address_size")) {
      tokens_.expect("64");
    } else if (tokens_.accept(".file")) {
      const int number = take_small_number(tokens_);
      const std::string_view quoted = tokens_.expect(Tokens::Kind::string, "a file's name");
      module_.files[number] = quoted.substr(1, quoted.size() - 2);
      while (tokens_.accept(",")) tokens_.take();
    } else if (tokens_.accept(".section")) {
      tokens_.take();
      tokens_.take_block();
    } else if (tokens_.accept(".pragma")) {
      skip_statement(tokens_);
    } else {
      tokens_.fail_expecting("a function, a variable or a directive");
    }
  }

  void take_function() {
    Function function;
    function.is_kernel = tokens_.take() == ".entry";
    if (tokens_.peek() == "(") function.results = take_parameters(tokens_);
    function.name = tokens_.expect(Tokens::Kind::word, "a function's name");
    if (tokens_.peek() == "(") function.parameters = take_parameters(tokens_);
    take_attributes(tokens_, function);
    function.body_line = tokens_.line();
    if (!tokens_.accept(";")) function.body = tokens_.take_block();
    const auto [known, added] = numbers_.emplace(function.name, module_.functions.size());
    if (added) {
      module_.functions.push_back(std::move(function));
    } else if (!function.body.empty()) {
      module_.functions[known->second] = std::move(function);
    }
  }

  Tokens tokens_;
  Module module_;
  std::map<std::string_view, std::size_t> numbers_;
};

class BodyParser {
 public:
  BodyParser(const Module& module, const Function& function)
      : module_(module), tokens_(function.body, function.body_line) {}

  std::vector<Statement> parse() && {
    while (tokens_.kind() != Tokens::Kind::end) take_statement();
    return std::move(statements_);
  }

 private:
  using Place = std::tuple<int, int, int>;  // file, line, column

  Statement& add(Statement::Kind kind) {
    const Position position = position_.file != 0 ? position_ : Position{.line = line_};
    return statements_.emplace_back(Statement{.kind = kind, .line = line_, .position = position});
  }

  void take_statement() {
    line_ = tokens_.line();
    if (tokens_.accept(";")) return;
    if (tokens_.accept("{")) {
      add(Statement::Kind::open);
    } else if (tokens_.accept("}")) {
      add(Statement::Kind::close);
    } else if (tokens_.accept(".loc")) {
      take_location();
    } else if (tokens_.accept(".pragma")) {
      skip_statement(tokens_);
    } else if (at_declaration(tokens_)) {
      for (Variable& variable : take_declaration(tokens_)) {
        add(Statement::Kind::variable).variable = std::move(variable);
      }
    } else {
      take_instruction_or_label();
    }
  }

  void take_instruction_or_label() {
    std::optional<Operand> guard;
    if (tokens_.accept("@")) guard = take_scalar();
    std::string name(tokens_.expect(Tokens::Kind::word, "an instruction"));
    auto kind = Statement::Kind::instruction;
    if (!guard && tokens_.accept(":")) {
      if (tokens_.accept(".callprototype") || tokens_.accept(".calltargets")) {
        skip_statement(tokens_);
        return;
      }
      kind = tokens_.accept(".branchtargets") ? Statement::Kind::targets : Statement::Kind::label;
    }
    Statement& statement = add(kind);
    statement.name = std::move(name);
    statement.guard = std::move(guard);
    if (kind == Statement::Kind::label) return;
    while (tokens_.kind() == Tokens::Kind::directive) statement.name += tokens_.take();
    const bool is_call = statement.name.starts_with("call");
    while (!tokens_.accept(";")) {
      if (!statement.operands.empty() && !tokens_.accept(",")) {
        throw PtxError("expected ',' or ';' after an operand", line_);
      }
      statement.operands.push_back(take_operand(is_call));
    }
  }

  Operand take_scalar() {
    Operand operand;
    Tokens ahead = tokens_;
    operand.negated = ahead.accept("-") && !ahead.at_constant();
    if (operand.negated) tokens_ = ahead;
    if (tokens_.at_constant()) return tokens_.take_constant();
    operand.inverted = tokens_.accept("!");
    operand.name = tokens_.expect(Tokens::Kind::word, "an operand");
    if (tokens_.peek() == "+" || tokens_.peek() == "-") operand.bits = tokens_.take_integer();
    return operand;
  }

  Operand take_items(Operand::Kind kind, std::string_view closing) {
    Operand group{.kind = kind};
    while (!tokens_.accept(closing)) {
      if (!group.items.empty()) tokens_.expect(",");
      group.items.push_back(take_scalar());
    }
    return group;
  }

  Operand take_address() {
    Operand address = take_scalar();
    address.kind = Operand::Kind::address;
    // Textures and tensors have coordinates here. The decoder refuses them by their opcode.
    while (tokens_.accept(",")) {
      address.items.push_back(tokens_.accept("{") ? take_items(Operand::Kind::vector, "}")
                                                  : take_scalar());
    }
    tokens_.expect("]");
    return address;
  }

  Operand take_operand(bool of_call) {
    if (of_call && tokens_.accept("(")) return take_items(Operand::Kind::list, ")");
    if (tokens_.accept("[")) return take_address();
    Operand first = tokens_.accept("{") ? take_items(Operand::Kind::vector, "}") : take_scalar();
    if (!tokens_.accept("|")) return first;
    return {.kind = Operand::Kind::pair, .items = {std::move(first), take_scalar()}};
  }

  Place take_place() {
    const int file = take_small_number(tokens_);
    const int line = take_small_number(tokens_);
    return {file, line, take_small_number(tokens_)};
  }

  [[nodiscard]] bool is_toolkit_file(int number) const {
    const auto file = module_.files.find(number);
    return file != module_.files.end() &&
           std::ranges::any_of(toolkit_folders, [&](std::string_view folder) {
             return file->second.find(folder) != std::string::npos;
           });
  }

  [[nodiscard]] Position position_of(const Place& place) const {
    const bool in_toolkit = is_toolkit_file(std::get<0>(place));
    return {std::get<0>(place), std::get<1>(place), in_toolkit, in_toolkit};
  }

  // Code from the toolkit's headers is given the user's line at which it was inlined.
  void take_location() {
    const Place place = take_place();
    Position position = position_of(place);
    if (tokens_.accept(",")) {
      while (!tokens_.accept("inlined_at")) tokens_.take();
      const Place caller = take_place();
      if (position.from_toolkit) {
        const auto known = callers_.find(caller);
        position = known != callers_.end() ? known->second : position_of(caller);
        position.from_toolkit = true;
      }
    }
    callers_[place] = position;
    if (position.line != 0) position_ = position;
  }

  const Module& module_;
  Tokens tokens_;
  std::vector<Statement> statements_;
  std::map<Place, Position> callers_;
  Position position_;
  int line_ = 0;
};

}  // namespace

Module parse_module(std::string_view text) { return ModuleParser(text).parse(); }

std::vector<Statement> parse_body(const Module& module, const Function& function) {
  return BodyParser(module, function).parse();
}

}  // namespace gridrun::ptx::syntax
