#include "job/variant_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "compile/build_inputs.hpp"
#include "compile/device_code.hpp"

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

bool is_source_or_library(const Path& file) {
  return is_linked(file) || std::ranges::count(words(".cu", ".cpp", ".cc", ".cxx", ".c"),
                                               file.extension().native()) > 0;
}

// Returns the options proper. Folders and files go to `variant`, so that they are frozen too.
std::vector<std::string> read_nvcc_options(CaseReader& reader, const Node& list,
                                           std::string_view key, KernelVariant& variant) {
  static constexpr auto take_a_file = words("-include", "--pre-include", "-Xlinker",
                                            "--linker-options", "-Xcompiler", "--compiler-options");
  std::vector<std::string> options;
  for (const Node* const item : as_items(list, key)) {
    const std::string& text = as_text(*item, "an nvcc option");
    // One text holds options as on a command line; an item of a list is one word.
    for (const std::string_view word :
         list.is_list() ? std::vector<std::string_view>{text} : split(text, ' ')) {
      if (word == "-I") {
        throw JobError(*item, "write the folder right after -I, or under 'include'");
      }
      const bool is_value = !options.empty() && std::ranges::count(take_a_file, options.back()) > 0;
      if (word.starts_with("-I")) {
        add_include_folder(reader, *item, std::string(word.substr(2)), variant);
      } else if (!word.starts_with('-') && !is_value && is_source_or_library(word)) {
        variant.sources.push_back(variant.file.parent_path() / word);  // nvcc runs in that folder
      } else if (!word.empty()) {
        options.emplace_back(word);
      }
    }
  }
  return options;
}

void add_source(CaseReader& reader, const Node& node, KernelVariant& variant) {
  const Path path = read_source_path(reader, node);
  if (!is_source_or_library(path)) {
    wrong_kind(node, "a source", "a .cu, .cpp, .cc, .cxx, .c, .o, .a or .so file");
  }
  if (path != variant.file) variant.sources.push_back(path);
}

// A name as after -l, or a file.
void add_library(CaseReader& reader, const Node& node, KernelVariant& variant) {
  std::string_view name = as_text(node, "a library");
  if (is_linked(name)) {
    add_source(reader, node, variant);
    return;
  }
  if (name.starts_with("-l")) name.remove_prefix(2);
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_+-.").find(letter) != std::string::npos;
  };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) {
    wrong_kind(node, "a library", "a name such as cublas, or the path of a .a or .so file");
  }
  variant.libraries.emplace_back(name);
}

}  // namespace

std::string read_cpp_name(const Node& node, std::string_view what) {
  const std::string& name = as_text(node, what);
  const std::string_view plain = std::string_view(name).substr(0, name.find('<'));
  const bool valid = std::ranges::all_of(split(plain, ':'), [](std::string_view part) {
    return part.empty() || is_variable_name("_" + std::string(trim(part)));
  });
  if (!valid || trim(plain).empty() || name.find_first_of("\r\n") != std::string::npos) {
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

KernelVariant read_build(CaseReader& reader, const Node& kernel) {
  KernelVariant variant{.file = read_source_path(reader, *kernel.find("file"))};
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
  if (const Node* const sources = kernel.find("sources")) {
    for (const Node* const item : as_items(*sources, "sources")) add_source(reader, *item, variant);
  }
  if (const Node* const options = kernel.find("options")) {
    variant.options = read_nvcc_options(reader, *options, "options", variant);
  }
  if (const Node* const flags = kernel.find("flags")) {
    variant.flags = read_nvcc_options(reader, *flags, "flags", variant);
  }
  if (const Node* const libraries = kernel.find("libs")) {
    for (const Node* const item : as_items(*libraries, "libs")) add_library(reader, *item, variant);
  }
  return variant;
}

KernelVariant read_variant(CaseReader& reader, const Node& kernel) {
  const Node* const name = kernel.find("name");
  if (!kernel.find("file") || !name) throw JobError(kernel, "kernel needs a 'file' and a 'name'");
  KernelVariant variant = read_build(reader, kernel);
  variant.kernel = read_cpp_name(*name, "a kernel's name");
  if (const Node* const list = kernel.find("template")) {
    std::vector<std::string> arguments;
    for (const Node* const item : as_items(*list, "template")) {
      arguments.push_back(read_cpp_value(reader, *item));
    }
    variant.kernel += fmt::format("<{}>", fmt::join(arguments, ", "));
  }
  if (const Node* const setup = kernel.find("setup")) {
    variant.setup = read_cpp_name(*setup, "setup");
  }
  if (const Node* const symbols = kernel.find("symbols")) {
    if (is_device_code(variant.file)) throw JobError(*symbols, "'symbols' needs a CUDA source");
    for (const Entry& entry : as_map(*symbols, "symbols").entries) {
      variant.symbols.push_back(read_cpp_name(*entry.key, "a symbol's name"));
    }
  }
  return variant;
}

}  // namespace gridrun
