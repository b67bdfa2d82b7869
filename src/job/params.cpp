#include "job/params.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/yaml.hpp"

namespace gridrun {
namespace {

struct ListedValues : Variables {
  std::vector<Number> values;
  [[nodiscard]] Number value(std::size_t slot) const override { return values[slot]; }
};

// Params are looked up one by one, so a file could otherwise make that quadratic.
constexpr std::size_t max_params = 1000;

}  // namespace

Params::Params(const Node* map, NameSet* read)
    : map_(map), read_(read), slots_(map ? as_map(*map, "params").entries.size() : 0) {
  if (slots_.size() > max_params) {
    throw JobError(*map, fmt::format("more than the limit of {} params", max_params));
  }
}

void Params::check_all(Diagnostics& diagnostics, std::string_view except) {
  Params unrecorded(map_, nullptr);
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const Node& key = *map_->entries[i].key;
    diagnostics.attempt([&] {
      if (!is_variable_name(key.text)) {
        throw JobError(
            key, fmt::format("'{}' cannot name a param: use letters, digits and '_'", key.text));
      }
      if (key.text == except) return;
      if (key.text != "split_k" || !unrecorded.leaves_split_k_open()) unrecorded.find(key.text);
    });
  }
}

const Node* Params::word(std::string_view name) {
  if (read_) read_->emplace(name);
  return map_ ? map_->find(name) : nullptr;
}

bool Params::has(std::string_view name) const {
  return map_ != nullptr && map_->find(name) != nullptr;
}

bool Params::leaves_split_k_open() {
  if (!has("split_k") || !is_word(*map_->find("split_k"), "auto") || has("auto")) return false;
  if (read_) read_->emplace("split_k");
  return true;
}

std::optional<Number> Params::find(std::string_view name) {
  const std::optional<Number> value = [&] {
    const Untraced its_own_params(*this);
    return evaluate(name);
  }();
  if (trace && value) fmt::format_to(std::back_inserter(*trace), " {}={}", name, to_string(*value));
  return value;
}

std::optional<Number> Params::evaluate(std::string_view name) {
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    const auto& [key, definition] = map_->entries[i];
    if (key->text != name) continue;
    Slot& slot = slots_[i];
    if (slot.value) return slot.value;
    if (slot.evaluating) {
      throw JobError(*definition, fmt::format("the param '{}' depends on itself", name));
    }
    if (depth_ == max_nesting) {
      throw JobError(*definition,
                     fmt::format("params use each other deeper than the limit of {}", max_nesting));
    }
    if (read_ && !read_->contains(name)) read_->emplace(name);
    const auto mark = [&](bool evaluating) {
      slot.evaluating = evaluating;
      depth_ += evaluating ? 1 : -1;
    };
    mark(true);
    try {
      slot.value = number(*definition, "a param");
    } catch (const BadInput&) {
      mark(false);
      throw;
    }
    mark(false);
    return slot.value;
  }
  return std::nullopt;
}

std::optional<std::string> Params::text(std::string_view name) {
  const Node* const definition = map_ ? map_->find(name) : nullptr;
  if (!definition) return std::nullopt;
  if (!definition->is_scalar()) wrong_kind(*definition, "a param", "a number or a text");
  if (read_) read_->emplace(name);
  // 007 and 1.10 keep their digits, and 2024-11-30 is no difference.
  if (definition->text.find_first_not_of("0123456789.-") == std::string::npos)
    return definition->text;
  try {
    const Number value = find(name).value_or(Number());
    const std::optional<Int128> whole = value.whole();
    return to_string(whole ? Number(*whole) : value);
  } catch (const BadInput&) {
    return definition->text;
  }
}

std::vector<std::string_view> Params::names() const {
  std::vector<std::string_view> all(slots_.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = map_->entries[i].key->text;
  return all;
}

Number Params::number(const Node& node, std::string_view what, IntegerRange range) {
  const Expression& expression = *as_expression(node, what);
  if (expression.calls_libm()) {
    throw JobError(node,
                   "exp, log, tanh, sin, cos and erf are for 'expect' formulas only: their "
                   "last bit differs between machines");
  }
  ListedValues variables;
  for (const std::string& name : expression.names()) {
    const std::optional<Number> value = find(name);
    if (!value) {
      throw JobError(node,
                     fmt::format("unknown name '{}' in {}{}", name, what,
                                 slots_.empty() ? "; it is not a number, and the job has no params"
                                                : spelling_hint(name, names())));
    }
    variables.values.push_back(*value);
  }
  return located(node, [&] { return expression.evaluate(variables, range); });
}

Int128 Params::integer(const Node& node, std::string_view what, IntegerRange range) {
  const Number value = number(node, what, range);
  const Int128 greatest = range == IntegerRange::i64 ? INT64_MAX : Int128{UINT64_MAX};
  const std::optional<Int128> result = value.whole();
  if (std::abs(value.real()) >= 0x1p65 || (result && (*result > greatest || *result < INT64_MIN))) {
    throw JobError(node,
                   fmt::format("{} is {}, past the limit of {}", what, to_string(value), greatest));
  }
  if (!result) {
    throw JobError(node, fmt::format("{} must be a whole number, but it is {}; use // or ceil",
                                     what, to_string(value)));
  }
  return *result;
}

std::uint64_t Params::whole(const Node& node, std::string_view what, std::uint64_t least,
                            IntegerRange range) {
  const Int128 value = integer(node, what, range);
  if (value < Int128{least}) {
    throw JobError(node, fmt::format("{} must be at least {}, but it is {}", what, least, value));
  }
  return static_cast<std::uint64_t>(value);
}

Shape Params::shape(const Node& node, std::string_view what) {
  if (node.is_scalar()) return {whole(node, what)};
  if (!node.is_list()) wrong_kind(node, what, "a number or a list of numbers");
  if (node.items.size() > max_axes) {
    throw JobError(
        node, fmt::format("{} has {} axes; the limit is {}", what, node.items.size(), max_axes));
  }
  Shape sizes;
  for (const NodePtr& item : node.items) sizes.push_back(whole(*item, what));
  return sizes;
}

double Params::duration(const Node& node, std::string_view what) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>(
      {{"ms", 1e-3}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}});
  const std::string text = to_lower(trim(node.text));
  const std::size_t digits = std::min(text.find_first_not_of("0123456789._"), text.size());
  const std::string_view rest = trim(std::string_view(text).substr(digits));
  const auto* unit = std::ranges::find(units, rest, [](const auto& known) { return known.first; });
  double seconds = 0;
  if (digits > 0 && unit != units.end()) {
    seconds =
        number(*make_scalar(text.substr(0, digits), node.position), what).real() * unit->second;
  } else if (digits > 0 && !rest.empty() && text[digits] != 'e' &&
             is_variable_name(rest.substr(0, 1)) && rest.find(' ') == std::string::npos) {
    wrong_kind(node, what, "seconds, or a time such as 90s, 10m or 2h");
  } else {
    seconds = number(node, what).real();
  }
  if (std::isnan(seconds) || seconds <= 0 || seconds > 1e9) {
    throw JobError(node, fmt::format("{} must be above 0 and at most 1e9 seconds", what));
  }
  return seconds;
}

Formula::Names Params::formula_names() {
  return {.param = [this](const std::string& name) { return find(name); }, .known_params = names()};
}

}  // namespace gridrun
