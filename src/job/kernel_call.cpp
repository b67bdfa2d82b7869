#include "job/kernel_call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/kernel_launch.hpp"

namespace gridrun {

std::optional<std::size_t> CallReader::buffer_named(std::string_view name) const {
  const auto found = std::ranges::find(buffers_, name, &Buffer::name);
  return found == buffers_.end() ? std::nullopt
                                 : std::optional<std::size_t>(found - buffers_.begin());
}

std::vector<std::string_view> CallReader::names_of(bool (*wanted)(const Buffer&)) const {
  std::vector<std::string_view> names;
  for (const Buffer& buffer : buffers_) {
    if (wanted(buffer)) names.emplace_back(buffer.name);
  }
  return names;
}

void CallReader::read_geometry(const Node* launch, UserKernel& code,
                               std::optional<LaunchShape>& shape) {
  code.is_launcher = launch == nullptr || is_word(*launch, "auto");
  if (code.is_launcher) return;
  const Shape& first = buffers_[declared_.outputs[0]].shape;
  const bool alike = std::ranges::all_of(declared_.outputs,
                                         [&](std::size_t i) { return buffers_[i].shape == first; });
  code.grid_for = read_kernel_launch(reader_, *launch, alike ? &first : nullptr, shape);
  if (!alike && !launch->find("grid")) {
    throw JobError(*launch, "launch needs a 'grid', since the outputs differ in shape");
  }
}

// `{i32: n}`
Argument CallReader::read_typed_number(const Node& node) {
  if (node.entries.size() != 1) wrong_kind(node, "a typed argument", "one entry, as {i32: n}");
  const auto& [type, value] = node.entries.front();
  return {.text = as_text(*value, "an argument"),
          .number = reader_.params.number(*value, "an argument", IntegerRange::up_to_2_64),
          .dtype = is_word(*type, "dtype") ? stored_as(reader_.spec.dtype)
                                           : stored_as(read_dtype(*type))};
}

Argument CallReader::read_argument(const Node& node) {
  if (node.is_map()) return read_typed_number(node);
  if (node.is_null() || is_word(node, "null") || is_word(node, "nullptr")) return {"null"};
  const std::string& text = as_text(node, "an argument");
  if (const auto buffer = buffer_named(text)) {
    return {text, buffer, std::nullopt, declared_.reinterpret[*buffer]};
  }
  if (is_word(node, "true") || is_word(node, "false")) {
    return {text, std::nullopt, Number(is_word(node, "true") ? 1 : 0)};
  }
  if (is_variable_name(text) && !reader_.params.has(text)) {
    if (text == "stream") return {.text = text, .is_stream = true};
    std::vector<std::string_view> known = names_of([](const Buffer&) { return true; });
    std::ranges::copy(reader_.params.names(), std::back_inserter(known));
    throw JobError(node, fmt::format("'{}' is neither a buffer nor a param{}", text,
                                     spelling_hint(text, known)));
  }
  return {text, std::nullopt, reader_.params.number(node, "an argument", IntegerRange::up_to_2_64)};
}

std::vector<Argument> CallReader::read_arguments(const Node& list) {
  std::vector<Argument> arguments;
  for (const Node* const item : as_items(list, "args")) {
    reader_.diagnostics.attempt([&] { arguments.push_back(read_argument(*item)); });
  }
  return arguments;
}

std::vector<Argument> CallReader::read_symbols(const Node& kernel) {
  const Node* const symbols = kernel.find("symbols");
  if (!symbols) return {};
  std::vector<Argument> sources;
  const auto inputs =
      names_of([](const Buffer& buffer) { return buffer.is_input() && !buffer.is_written(); });
  for (const auto& [symbol, input] : as_map(*symbols, "symbols").entries) {
    if (std::ranges::count(inputs, as_text(*input, "a symbol's input")) == 0) {
      throw JobError(*input, fmt::format("'{}' is not an input{}", input->text,
                                         spelling_hint(input->text, inputs)));
    }
    sources.push_back(read_argument(*input));
  }
  return sources;
}

}  // namespace gridrun
