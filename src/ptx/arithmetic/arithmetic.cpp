#include "ptx/arithmetic/arithmetic.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "numeric/simd.hpp"
#include "ptx/arithmetic/definitions.hpp"
#include "ptx/arithmetic/syntax.hpp"
#include "ptx/arithmetic/vectorised.hpp"

namespace gridrun::ptx::arithmetic {
namespace {

struct ParsedDefinition {
  Pattern pattern;
  const Definition* definition;
};

const auto& definitions_by_opcode() {
  static const auto table = [] {
    std::multimap<std::string_view, ParsedDefinition> rows;
    for (const auto family : {integer_definitions(), bitwise_definitions(), float_definitions(),
                              comparison_definitions(), conversion_definitions(),
                              approximation_definitions(), video_definitions()}) {
      for (const Definition& definition : family) {
        const ParsedDefinition row{Pattern(definition.pattern), &definition};
        for (const std::string_view opcode : row.pattern.opcodes()) rows.emplace(opcode, row);
      }
    }
    return rows;
  }();
  return table;
}

WarpFunction fastest_function(std::span<const std::string_view> words) {
  static const LoopTable loops = [] {
    LoopTable table;
    add_integer_loops(table);
    add_float_loops(table);
    add_approximation_loops(table);
    return table;
  }();
#ifdef __x86_64__
  if (simd_level() == SimdLevel::portable) return run_lane_by_lane;
#endif
  std::string name(words[0]);
  for (const std::string_view word : words.subspan(1)) {
    if (!word.empty()) name.append(".").append(word);
  }
  const auto found = loops.find(name);
  return found == loops.end() ? run_lane_by_lane : found->second;
}

Operation match_operation(std::string_view name) {
  Matcher matcher(name);
  const std::string_view opcode = matcher.opcode();
  for (auto [row, end] = definitions_by_opcode().equal_range(opcode); row != end; ++row) {
    const auto words = matcher.match(row->second.pattern);
    if (!words) continue;
    Form form = decode_modifiers(*words);
    set_operand_types(form, row->second.definition->operands);
    form.definition = row->second.definition->function;
    form.reads_carry = opcode == "addc" || opcode == "subc" || opcode == "madc";
    form.writes_carry = form.has("cc");
    return {fastest_function(*words), form};
  }
  matcher.fail();
}

}  // namespace

void add_loop(LoopTable& table, const std::string& pattern, WarpFunction loop) {
  for (const std::string& name : Pattern(pattern).names()) table[name] = loop;
}

bool is_arithmetic(std::string_view opcode) { return definitions_by_opcode().contains(opcode); }

Operation find_operation(std::string_view name, std::span<const std::string_view> selectors) {
  Operation operation = match_operation(name);
  if (is_video(name)) {
    set_selectors(operation.form, name, selectors);
  } else if (!std::ranges::all_of(selectors, &std::string_view::empty)) {
    throw UnsupportedForm(std::string(name) + ": its operands take no selectors");
  }
  return operation;
}

std::vector<std::string> all_names() {
  std::set<std::string> names;
  for (const auto& [opcode, row] : definitions_by_opcode()) {
    for (std::string& name : row.pattern.names()) names.insert(std::move(name));
  }
  return {names.begin(), names.end()};
}

}  // namespace gridrun::ptx::arithmetic
