#include "job/sweep.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_set>

#include "base/text.hpp"
#include "job/id_spellings.hpp"
#include "job/params.hpp"

namespace gridrun {
namespace {

Json whole_json(Int128 value) {
  return value < 0 ? Json(static_cast<std::int64_t>(value))
                   : Json(static_cast<std::uint64_t>(value));
}

std::optional<Json> constant_json(const Node& scalar) {
  if (scalar.text.find_first_of("0123456789") == std::string::npos) return std::nullopt;
  try {
    const Number number =
        Params(nullptr, nullptr)
            .number({Node::Kind::scalar, {}, scalar.text}, "", IntegerRange::up_to_2_64);
    const std::optional<Int128> whole = number.whole();
    const bool negative_zero = number.real() == 0 && std::signbit(number.real());
    if (whole && *whole >= INT64_MIN && *whole <= Int128{UINT64_MAX} && !negative_zero) {
      return whole_json(*whole);
    }
    if (std::isfinite(number.real())) return Json(number.real());
  } catch (const BadInput&) {
    return std::nullopt;  // a word, a file's name or an expression over params
  }
  return std::nullopt;
}

// One spelling for each value, so that a case keeps its id when 1e3 is rewritten as 1000.
// `parent` is the key above `key`.
Json canonical_value(const Node& node, std::string_view key, std::string_view parent) {
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) {
    if (std::optional<Json> number = constant_json(node)) return *std::move(number);
    require_utf8(node, "value");
    return id_spelling(node.text, key, holds_user_names(parent)).value_or(node.text);
  }
  Json json = node.is_list() ? Json::array() : Json::object();
  for (const NodePtr& item : node.items) json.push_back(canonical_value(*item, key, parent));
  for (const auto& [name, value] : node.entries) {
    json[name->text] = canonical_value(*value, name->text, key);
  }
  return json;
}

}  // namespace

Sweep::Sweep(const Node& job, Diagnostics& diagnostics) {
  const Node* const sweep = job.find("sweep");
  if (!sweep) return;
  for (const Entry& entry : as_map(*sweep, "sweep").entries) {
    diagnostics.attempt([&] {
      if (entry.key->text != "together") {
        add_axis({&entry, 1}, job, diagnostics);
        return;
      }
      for (const NodePtr& group :
           entry.value->is_list() ? entry.value->items : std::vector{entry.value}) {
        add_axis(as_map(*group, "together").entries, job, diagnostics);
      }
    });
  }
}

std::string Sweep::Column::label(std::uint64_t row) const {
  if (!listed.empty()) return labels[row];
  const Int128 value = number(row);
  return value < 0 ? std::to_string(static_cast<std::int64_t>(value))
                   : std::to_string(static_cast<std::uint64_t>(value));
}

void Sweep::read_range(const Node& range, const Node& job, Column& column) {
  const Node* const from = range.find("from");
  const Node* const to = range.find("to");
  const Node* const step = range.find("step");
  const Node* const times = range.find("times");
  if (!from || !to || (step && times)) {
    throw JobError(range, "a range is {from, to}, with either 'step' or 'times'");
  }
  Params params(job.find("params"), nullptr);
  const auto integer = [&](const Node& node, std::string_view what) {
    return params.integer(node, what, IntegerRange::up_to_2_64);
  };
  column.first = integer(*from, "from");
  const Int128 last = integer(*to, "to");
  if (times) {
    const Int128 factor = params.whole(*times, "times", 2);
    if (column.first < 1) throw JobError(*from, "a range with 'times' must start at 1 or more");
    for (Int128 value = column.first; value <= last; value *= factor) {
      column.listed.push_back(make_scalar(to_string(Number(value)), range.position));
    }
    return;
  }
  column.step = step ? integer(*step, "step") : 1;
  if (column.step == 0) throw JobError(*step, "step must not be 0");
  if (last == column.first || (last > column.first) == (column.step > 0)) {
    column.size = std::min<Int128>((last - column.first) / column.step, INT64_MAX) + 1;
  }
}

Sweep::Column Sweep::read_column(const Entry& entry, const Node& job, Diagnostics& diagnostics) {
  Column column{JobPath(*entry.key)};
  if (column.path.parts().front()->text == "tune")
    throw JobError(*entry.key, "'tune' cannot be swept");
  const Node& values = *entry.value;
  if (values.is_map()) {
    check_keys(values, "a range", keys_of(Section::range), diagnostics);
    read_range(values, job, column);
  } else if (values.is_list()) {
    column.listed = values.items;
  } else {
    wrong_kind(values, "the sweep of " + column.path.text(), "a list, or a range {from, to}");
  }
  const std::span<const NodePtr> parts = column.path.parts();
  const std::string key = column.path.param().empty() ? parts.back()->text : "";
  const std::string parent = parts.size() > 1 ? parts[parts.size() - 2]->text : "";
  for (const NodePtr& value : column.listed) {
    column.labels.push_back(
        label_of_swept(column.canonical.emplace_back(canonical_value(*value, key, parent))));
    ++column.size;
  }
  if (column.size == 0) {
    throw JobError(values, fmt::format("the sweep of {} has no values", column.path.text()));
  }
  return column;
}

void Sweep::add_axis(std::span<const Entry> entries, const Node& job, Diagnostics& diagnostics) {
  constexpr std::size_t max_paths = 64;
  Axis axis;
  for (const Entry& entry : entries) {
    Column column = read_column(entry, job, diagnostics);
    std::vector<const JobPath*> earlier = paths();
    for (const Column& sibling : axis) earlier.push_back(&sibling.path);
    if (earlier.size() == max_paths) {
      throw JobError(*entry.key, fmt::format("more than the limit of {} swept paths", max_paths));
    }
    for (const JobPath* const other : earlier) {
      if (!column.path.contains(*other)) continue;
      throw JobError(*entry.key, fmt::format("sweeping {} would undo the sweep of {} before it",
                                             column.path.text(), other->text()));
    }
    if (!axis.empty() && column.size != axis[0].size) {
      throw JobError(
          *entry.value,
          fmt::format("paths under 'together' need lists of one length: {} has {}, and {} has {}",
                      axis[0].path.text(), axis[0].size, column.path.text(), column.size));
    }
    axis.push_back(std::move(column));
  }
  if (axis.empty()) return;

  const bool may_repeat =
      std::ranges::none_of(axis, [](const Column& c) { return c.listed.empty(); });
  std::unordered_set<std::string> rows;
  for (std::uint64_t row = 0; may_repeat && row < axis[0].size; ++row) {
    std::string label;
    for (const Column& column : axis) label += (label.empty() ? "" : ", ") + column.label(row);
    if (!rows.insert(label).second) {
      throw JobError(
          *axis[0].listed[row],
          fmt::format("{} comes twice in this sweep, so two cases would have one id", label));
    }
  }
  axes_.push_back(std::move(axis));
}

std::uint64_t Sweep::size() const {
  std::uint64_t product = 1;
  for (const Axis& axis : axes_) product = saturating_multiply(product, axis[0].size);
  return product;
}

std::vector<const JobPath*> Sweep::paths() const {
  std::vector<const JobPath*> all;
  for (const Axis& axis : axes_) {
    for (const Column& column : axis) all.push_back(&column.path);
  }
  return all;
}

std::vector<std::uint64_t> Sweep::axis_sizes() const {
  std::vector<std::uint64_t> sizes(axes_.size());
  std::ranges::transform(axes_, sizes.begin(), [](const Axis& axis) { return axis[0].size; });
  return sizes;
}

std::optional<std::size_t> Sweep::axis_of(const JobPath& path) const {
  const auto is_it = [&](const Column& column) { return column.path.text() == path.text(); };
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    if (std::ranges::any_of(axes_[axis], is_it)) return axis;
  }
  return std::nullopt;
}

template <class Visit>
void Sweep::for_each_column(std::uint64_t variation, const Visit& visit) const {
  std::uint64_t stride = size();
  for (const Axis& axis : axes_) {
    stride /= axis[0].size;
    for (const Column& column : axis) visit(column, variation / stride % column.size);
  }
}

NodePtr Sweep::apply(NodePtr job, std::uint64_t variation) const {
  for_each_column(variation, [&](const Column& column, std::uint64_t row) {
    job = with_value(job, column.path,
                     column.listed.empty() ? make_scalar(column.label(row), column.path.position())
                                           : column.listed[row]);
  });
  return job;
}

std::string Sweep::label(std::uint64_t variation, const PathFilter& shown) const {
  std::string text;
  text.reserve(32 * axes_.size());
  for_each_column(variation, [&](const Column& column, std::uint64_t row) {
    if (shown && !shown(column.path)) return;
    text.append(text.empty() ? "[" : ",")
        .append(column.path.text())
        .append("=")
        .append(column.label(row));
  });
  if (!text.empty()) text += ']';
  return text;
}

Json Sweep::values(std::uint64_t variation, const PathFilter& shown) const {
  Json json = Json::object();
  for_each_column(variation, [&](const Column& column, std::uint64_t row) {
    if (shown && !shown(column.path)) return;
    json[column.path.text()] =
        column.listed.empty() ? whole_json(column.number(row)) : column.canonical[row];
  });
  return json;
}

}  // namespace gridrun
