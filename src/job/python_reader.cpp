#include "job/python_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "array/digest.hpp"
#include "reference/python_reference.hpp"

namespace gridrun {
namespace {

std::string python_literal(const Number& number) {
  return number.is_integer() ? to_string(number) : fmt::format("float('{}')", to_string(number));
}

// Binds the code's parameters to what the job has of those names.
class PythonCallReader {
 public:
  // An input's code gets `rng`, and no buffers.
  PythonCallReader(CaseReader& reader, const Node& entry, bool for_input)
      : reader_(reader), entry_(entry), for_input_(for_input) {}

  PythonCall read() {
    PythonCall call{.code = read_code(), .seconds = reader_.spec.options.timeout_seconds};
    const PythonSignature& signature = located(place(), [&]() -> const PythonSignature& {
      return reader_.inputs.python()->describe(call.code);
    });
    if (const Node* const listed = entry_.find("args")) {
      for (const Node* const item : as_items(*listed, "args")) {
        call.arguments.push_back(read_listed(*item));
      }
      return call;
    }
    if (!signature.parameters) {
      const std::vector<std::string_view> known(signature.functions.begin(),
                                                signature.functions.end());
      throw JobError(place(),
                     fmt::format("{} has no 'def {}'{}", call.code.file.filename().native(),
                                 call.code.function,
                                 known.empty() ? "" : spelling_hint(call.code.function, known)));
    }
    for (const auto& [name, required] : *signature.parameters) {
      if (std::optional<PythonArgument> argument = find(name)) {
        call.arguments.push_back(*std::move(argument));
      } else if (required) {
        throw_bad_name(place(), name);
      }
    }
    return call;
  }

 private:
  [[nodiscard]] const Node& place() const {
    return *entry_.find(entry_.find("numpy") ? "numpy" : "function");
  }

  PythonCode read_code() {
    if (const Node* const expression = entry_.find("numpy")) {
      return {.expression = as_text(*expression, "numpy")};
    }
    const Node& file = *entry_.find("file");
    if (!entry_.find("function")) throw JobError(file, "a Python file needs a 'function' to call");
    return {located(file, [&] { return reader_.inputs.locate(file.text, JobInputs::Use::source); }),
            as_text(place(), "function")};
  }

  [[nodiscard]] std::span<const Buffer> buffers() const {
    return for_input_ ? std::span<const Buffer>() : reader_.spec.buffers;
  }

  std::optional<PythonArgument> find(const std::string& name) {
    const auto buffer = std::ranges::find(buffers(), name, &Buffer::name);
    if (buffer != buffers().end() && buffer->is_input()) {
      return PythonArgument{name, buffer - buffers().begin()};
    }
    if (const std::optional<Number> value = reader_.params.find(name)) {
      return PythonArgument{name, std::nullopt, python_literal(*value)};
    }
    if (for_input_ && name == "rng") return PythonArgument{name, std::nullopt, name};
    return std::nullopt;
  }

  [[noreturn]] void throw_bad_name(const Node& node, const std::string& name) const {
    if (std::ranges::count(buffers(), name, &Buffer::name) > 0) {
      throw JobError(node, fmt::format("'{}' is no input, so Python does not get it: return the "
                                       "outputs instead",
                                       name));
    }
    std::vector<std::string_view> known = reader_.params.names();
    if (for_input_) known.emplace_back("rng");
    for (const Buffer& buffer : buffers()) {
      if (buffer.is_input()) known.emplace_back(buffer.name);
    }
    throw JobError(node, fmt::format("Python needs '{}', which is neither {} nor a param{}", name,
                                     for_input_ ? "rng" : "an input",
                                     known.empty() ? "" : spelling_hint(name, known)));
  }

  PythonArgument read_listed(const Node& node) {
    if (node.is_null()) return {.value = "None"};
    if (is_word(node, "true")) return {.value = "True"};
    if (is_word(node, "false")) return {.value = "False"};
    const std::string& text = as_text(node, "an argument");
    if (!is_variable_name(text)) {
      return {.value = python_literal(
                  reader_.params.number(node, "an argument", IntegerRange::up_to_2_64))};
    }
    const std::optional<PythonArgument> named = find(text);
    if (!named) throw_bad_name(node, text);
    return {"", named->buffer, named->value};
  }

  CaseReader& reader_;
  const Node& entry_;
  bool for_input_;
};

// Two calls with the same key make the same array.
std::string key_of(const PythonCall& call, const Node& entry) {
  Hasher hasher;
  for (const std::string_view key : {"numpy", "file", "function"}) {
    hasher.add_field(entry.find(key) ? entry.find(key)->text : "");
  }
  for (const PythonArgument& argument : call.arguments) {
    hasher.add_field(argument.name + "=" + argument.value);
  }
  for (const std::uint64_t word : call.rng_seed) hasher.add_field(std::to_string(word));
  return hasher.digest().substr(0, 16);
}

}  // namespace

bool is_python_entry(const Node& entry) {
  const Node* const file = entry.find("file");
  return entry.find("numpy") != nullptr ||
         (file != nullptr && to_lower(file->text).ends_with(".py"));
}

std::vector<std::size_t> read_python_reference(CaseReader& reader, const Node& entry,
                                               std::span<const std::size_t> outputs) {
  PythonCall call = PythonCallReader(reader, entry, false).read();
  std::vector<std::size_t> inputs;
  for (const PythonArgument& argument : call.arguments) {
    if (argument.buffer) inputs.push_back(*argument.buffer);
  }
  std::vector<OutputCheck*> checks;
  std::vector<std::size_t> checked;
  for (const std::size_t output : outputs) {
    call.outputs.push_back(reader.spec.buffers[output].name);
    OutputCheck& check = *std::ranges::find(reader.spec.checks, output, &OutputCheck::buffer);
    if (check.reference) continue;
    checks.push_back(&check);
    checked.push_back(output);
  }
  const SharedReference reference = python_reference(reader.inputs.python(), call, checked);
  for (OutputCheck* const check : checks) check->reference = reference;
  return inputs;
}

std::shared_ptr<const ArrayFile> read_python_input(CaseReader& reader, const Node& entry,
                                                   std::string_view name) {
  PythonCall call = PythonCallReader(reader, entry, true).read();
  call.outputs = {std::string(name)};
  if (std::ranges::count(call.arguments, "rng", &PythonArgument::value) > 0) {
    call.rng_seed = {reader.spec.seed, stream_for(name)};
  }
  return located(entry, [&] {
    return reader.inputs.open_made(fmt::format("{}-{}.npy", name, key_of(call, entry)), [&] {
      const PythonWanted wanted{std::string(name)};
      return reader.inputs.python()->call(call, {}, {&wanted, 1}).at(0);
    });
  });
}

}  // namespace gridrun
