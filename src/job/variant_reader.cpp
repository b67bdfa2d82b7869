#include "job/variant_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"

namespace gridrun {
namespace {

bool is_over_params(const Params& params, const std::string& text) {
  try {
    const Expression expression(text);
    return std::ranges::all_of(expression.names(),
                               [&](const auto& name) { return params.has(name); });
  } catch (const BadInput&) {
    return false;
  }
}

// A template argument or a macro's value: the job's type, a number, or C++ as written.
std::string read_cpp_value(CaseReader& reader, const Node& node) {
  if (node.is_null()) return "1";  // as -DNAME gives
  const std::string& text = as_text(node, "a template argument or define");
  if (text.find_first_of("\r\n") != std::string::npos) {
    throw JobError(node, "this must be one line");
  }
  if (text == "dtype") return std::string(info_of(stored_as(reader.spec.dtype)).cpp_name);
  // 2.0 stays a double, for a kernel that divides by it.
  const bool decimal = text.find('.') != std::string::npos &&
                       text.find_first_not_of("0123456789.") == std::string::npos;
  if (decimal || !is_over_params(reader.params, text)) return text;
  const Number number = reader.params.number(node, "a template argument or define");
  const std::optional<Int128> whole = number.whole();
  return whole && std::abs(number.real()) < 0x1p63 ? to_string(Number(*whole)) : to_string(number);
}

void add_include_folder(CaseReader& reader, const Node& node, const std::string& written,
                        KernelVariant& variant) {
  const Path& folder = located(node, [&]() -> const Path& {
    return reader.inputs.locate(written, JobInputs::Use::include_folder);
  });
  if (folder.lexically_relative(variant.file.parent_path()).native().find(':') !=
      std::string::npos) {
    throw JobError(node, "the compiler cannot search a folder with ':' in its name");
  }
  variant.include_folders.push_back(folder);
}

void read_nvcc_options(CaseReader& reader, const Node& options, KernelVariant& variant) {
  for (const Node* const item : as_items(options, "options")) {
    const std::string& text = as_text(*item, "an nvcc option");
    // One text holds options as on a command line; an item of a list is one word.
    for (const std::string_view word :
         options.is_list() ? std::vector<std::string_view>{text} : split(text, ' ')) {
      if (word == "-I") {
        throw JobError(*item, "write the folder right after -I, or under 'include'");
      }
      if (word.starts_with("-I")) {  // so that its headers are frozen too
        add_include_folder(reader, *item, std::string(word.substr(2)), variant);
      } else if (!word.empty()) {
        variant.options.emplace_back(word);
      }
    }
  }
}

}  // namespace

std::string read_cpp_name(const Node& node, std::string_view what) {
  const std::string& name = as_text(node, what);
  const std::string_view plain = std::string_view(name).substr(0, name.find('<'));
  const bool valid = std::ranges::all_of(split(plain, ':'), [](std::string_view part) {
    return part.empty() || is_variable_name("_" + std::string(trim(part)));
  });
  if (!valid || name.find_first_of("\r\n") != std::string::npos) {
    wrong_kind(node, what, "a C++ name");
  }
  return name;
}

Path read_source_path(CaseReader& reader, const Node& node) {
  const Path& path = located(node, [&]() -> const Path& {
    return reader.inputs.locate(as_text(node, "file"), JobInputs::Use::source);
  });
  if (path.filename().native().find_first_of("\"\n\\") != std::string::npos) {
    throw JobError(node,
                   "a source file's name cannot hold a double quote, a backslash or a line end");
  }
  return path;
}

KernelVariant read_variant(CaseReader& reader, const Node& kernel) {
  const Node* const file = kernel.find("file");
  const Node* const name = kernel.find("name");
  if (!file || !name) throw JobError(kernel, "kernel needs a 'file' and a 'name'");
  KernelVariant variant{.file = read_source_path(reader, *file),
                        .kernel = read_cpp_name(*name, "a kernel's name")};
  if (const Node* const list = kernel.find("template")) {
    std::vector<std::string> arguments;
    for (const Node* const item : as_items(*list, "template")) {
      arguments.push_back(read_cpp_value(reader, *item));
    }
    variant.kernel += fmt::format("<{}>", fmt::join(arguments, ", "));
  }
  if (const Node* const defines = kernel.find("defines")) {
    for (const auto& [key, value] : as_map(*defines, "defines").entries) {
      variant.defines.push_back(read_cpp_name(*key, "a macro's name") + " " +
                                read_cpp_value(reader, *value));
    }
  }
  if (const Node* const folders = kernel.find("include")) {
    for (const Node* const item : as_items(*folders, "include")) {
      add_include_folder(reader, *item, as_text(*item, "an include folder"), variant);
    }
  }
  if (const Node* const options = kernel.find("options")) {
    read_nvcc_options(reader, *options, variant);
  }
  if (const Node* const symbols = kernel.find("symbols")) {
    for (const Entry& entry : as_map(*symbols, "symbols").entries) {
      variant.symbols.push_back(read_cpp_name(*entry.key, "a symbol's name"));
    }
  }
  return variant;
}

}  // namespace gridrun
