#include "job/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "case/device.hpp"
#include "compile/build_messages.hpp"
#include "compile/device_code.hpp"
#include "compile/kernel_cache.hpp"

namespace gridrun {
namespace {

// Primes, which no block size divides. With more sizes each is smaller, as a buffer has their
// product.
constexpr std::array<int, 6> drafted_sizes = {10007, 67, 37, 13, 5, 3};

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

Declaration declaration_to_draft(const Path& file, const std::vector<Declaration>& all,
                                 const std::optional<std::string>& name) {
  std::vector<Declaration> found = name ? declarations_named(all, *name) : all;
  if (!name) std::erase_if(found, [](const Declaration& each) { return !each.is_kernel; });
  if (name ? !found.empty() : found.size() == 1) return found.front();
  throw BadInput(fmt::format(
      "{} '{}'\n{}",
      name ? fmt::format("there is no function '{}' in", *name) : "choose with --kernel NAME from",
      file.native(), list_entry_points(all)));
}

// A host function that launches nothing, takes as many arguments, and is named as references are.
std::string likely_reference(const Declaration& kernel, const std::vector<Declaration>& all) {
  std::string best;
  std::ptrdiff_t most_in_common = -1;
  for (const Declaration& each : all) {
    const std::string name = to_lower(each.name);
    const bool is_named_so = std::ranges::any_of(words("cpu", "ref", "gold", "host", "serial"),
                                                 [&](auto word) { return holds(name, word); });
    const std::ptrdiff_t in_common =
        std::ranges::mismatch(each.name, kernel.name).in1 - each.name.begin();
    if (is_named_so && each.has_body && !each.is_kernel && !each.launches && !each.is_template &&
        each.parameters.size() == kernel.parameters.size() && in_common > most_in_common) {
      best = each.full_name();
      most_in_common = in_common;
    }
  }
  return best;
}

std::string template_argument_for(const Parameter& parameter) {
  if (parameter.text.starts_with("class") || parameter.text.starts_with("typename")) return "float";
  return holds(parameter.text, "bool") ? "false" : "32";
}

// Signed where the dtype allows, since many bugs show only then.
std::string drafted_source(Dtype dtype) {
  if (!is_integer(dtype)) return "normal: [0, 1]";
  if (dtype == Dtype::boolean) return "uniform: [0, 2]";
  return info_of(dtype).is_signed ? "uniform: [-9, 10]" : "uniform: [0, 10]";
}

class Draft {
 public:
  Draft(const Path& file, const std::optional<std::string>& name) : written_(file) {
    variant_.file =
        std::filesystem::weakly_canonical(std::filesystem::absolute(file).parent_path()) /
        InputFile(file).path().filename();
    const std::vector<Declaration> all = list_declarations(variant_, default_architecture);
    declared_ = declaration_to_draft(file, all, name);
    variant_.kernel = declared_.full_name();
    draft_template();
    variant_.function = likely_reference(declared_, all);
    auto built = compile_kernel(variant_, default_architecture);
    if (!built->errors.empty() && !std::exchange(variant_.function, "").empty()) {
      built = compile_kernel(variant_, default_architecture);
    }
    if (!built->errors.empty()) throw BadInput(built->errors);
    draft_arguments(
        std::ranges::find(built->functions, variant_.kernel, &CppFunction::name)->parameters);
    try {
      choose_function(built->functions, variant_.function, Role::reference, arguments_, buffers_);
    } catch (const BadInput&) {
      variant_.function.clear();
    }
  }

  [[nodiscard]] std::string text() const {
    std::string text = fmt::format(
        "# Drafted from the signature of {0}. The sizes, the shapes and what is an input are "
        "guesses.\njobs:\n  - kernel: {{file: {1}, name: {2}{3}}}\n",
        declared_.full_name(), to_text(written_.native()), to_text(declared_.full_name()),
        template_.empty() ? "" : fmt::format(", template: [{}]", fmt::join(template_, ", ")));
    const auto line = [&](std::string_view key, const std::string& value,
                          std::string_view comment = "") {
      text += fmt::format("    {}: {}{}{}\n", key, value, comment.empty() ? "" : "  # ", comment);
    };
    const auto braced = [](const auto& items) {
      return fmt::format("{{{}}}", fmt::join(items, ", "));
    };
    line("dtype", std::string(name_of(buffers_.front().dtype)));
    if (!params_.empty())
      line("params", braced(params_), "awkward sizes show missing bounds checks");
    const std::string_view between = sizes_.size() > 2 ? " * " : ", ";
    line("shape", sizes_.empty() ? "1024" : fmt::format("[{}]", fmt::join(sizes_, between)),
         "a buffer may have its own");
    if (!inputs_.empty()) line("inputs", braced(inputs_));
    line("outputs", braced(outputs_),
         in_place_.empty() ? "" : "one that is an input too is updated in place");
    line("args", fmt::format("[{}]", fmt::join(argument_texts_, ", ")));
    if (declared_.is_kernel) {
      line("launch", declared_.uses_y ? "{block: [16, 16]}" : "{block: 256}",
           "the grid has a thread for each output element");
    }
    if (variant_.function.empty()) {
      line("verify", "off", "replace this with a 'reference' or an 'expect'");
    } else {
      line("reference", fmt::format("{{function: {}}}", to_text(variant_.function)));
    }
    if (!in_place_.empty()) line("expect", braced(in_place_), "an idle kernel must not pass");
    return text;
  }

 private:
  void draft_template() {
    std::ranges::transform(declared_.template_parameters, std::back_inserter(template_),
                           template_argument_for);
    if (declared_.is_template) variant_.kernel += fmt::format("<{}>", fmt::join(template_, ", "));
  }

  [[nodiscard]] std::string name_for(std::size_t index) const {
    const std::string& name = declared_.parameters.at(index).name;
    const bool is_taken =
        name.empty() || std::ranges::count(words("i", "null", "nullptr", "true", "false", "and",
                                                 "or", "not", "if", "else"),
                                           to_lower(name)) > 0;
    return is_taken ? fmt::format("arg{}", index + 1) : name;
  }

  void draft_arguments(const std::vector<CppType>& types) {
    const std::size_t size_count = std::ranges::count_if(types, [](const CppType& type) {
      return !type.is_pointer && holds("iu", {&type.kind, 1}) && type.size > 1;
    });
    for (std::size_t i = 0; i < types.size(); ++i) {
      Argument& argument = arguments_.emplace_back(Argument{name_for(i)});
      if (types[i].kind == 's') {
        argument = {.text = "stream", .is_stream = true};
      } else if (types[i].is_pointer) {
        draft_buffer(types[i], declared_.parameters[i], argument);
      } else {
        draft_number(types[i], declared_.parameters[i], size_count, argument);
      }
      argument_texts_.push_back(argument.text);
    }
    if (outputs_.empty()) {
      throw BadInput(
          fmt::format("{} writes through none of its parameters, and a job needs an output",
                      declared_.full_name()));
    }
  }

  void draft_number(const CppType& type, const Parameter& parameter, std::size_t size_count,
                    Argument& argument) {
    const std::optional<Dtype> dtype = dtype_of(type);
    if (!dtype) {
      throw BadInput(fmt::format("a job cannot give '{}': write a launcher that takes its fields",
                                 parameter.text));
    }
    argument.number = is_integer(*dtype) ? Number(1) : Number(1.5);
    if (is_integer(*dtype) && type.size > 1) {
      // Two sizes are 67 and 37; three are 37, 13 and 5.
      const std::size_t place = size_count - 1 + sizes_.size();
      argument.number = Number(place < drafted_sizes.size() ? drafted_sizes.at(place) : 2);
      sizes_.push_back(argument.text);
    }
    params_.push_back(fmt::format("{}: {}", argument.text, to_string(*argument.number)));
  }

  void draft_buffer(const CppType& type, const Parameter& parameter, Argument& argument) {
    const Dtype dtype = dtype_of(type).value_or(Dtype::f32);
    argument.buffer = buffers_.size();
    argument.reinterpret = type.kind == 'o';
    buffers_.push_back({argument.text, dtype});
    std::vector<std::string> keys;
    if (dtype != buffers_.front().dtype) keys.push_back(fmt::format("dtype: {}", name_of(dtype)));
    if (argument.reinterpret) keys.emplace_back("reinterpret: true");
    const bool is_const = holds(parameter.text.substr(0, parameter.text.find('*')), "const ");
    const bool is_output = !is_const && (parameter.is_written || !parameter.is_read);
    const auto entry = [&] {
      return fmt::format("{}: {{{}}}", argument.text, fmt::join(keys, ", "));
    };
    if (is_output) outputs_.push_back(entry());
    if (is_output && !parameter.is_read) return;
    keys.push_back(drafted_source(dtype));
    inputs_.push_back(entry());
    if (is_output && !is_integer(dtype))
      in_place_.push_back(argument.text + ": {relative_to: change}");
  }

  Path written_;
  KernelVariant variant_;
  Declaration declared_;
  std::vector<Argument> arguments_;
  std::vector<Buffer> buffers_;
  // As the job file has them.
  std::vector<std::string> template_, params_, sizes_, inputs_, outputs_, in_place_,
      argument_texts_;
};

}  // namespace

std::string draft_job(const Path& file, const std::optional<std::string>& name) {
  if (is_device_code(file)) {
    throw BadInput(fmt::format("'{}' has no types to draft a job from; init needs a CUDA source",
                               file.native()));
  }
  return Draft(file, name).text();
}

}  // namespace gridrun
