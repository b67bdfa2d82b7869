#include "compile/build_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "array/digest.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "compile/nvcc_options.hpp"

namespace gridrun {
namespace {

constexpr auto header_variables = words("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH");

std::string setting_of(std::string_view name) {
  const char* const value = std::getenv(std::string(name).c_str());
  return value ? value : "";
}

Path without_dots(const Path& path) {
  Path plain;
  for (const Path& part : path) {
    if (part != "." && !part.empty()) plain /= part;
  }
  return plain;
}

// The header after each `#include` and `__has_include(`, with its opening quote or bracket.
std::vector<std::string_view> named_headers(std::string_view text) {
  constexpr std::string_view word = "include";
  std::vector<std::string_view> names;
  for (std::size_t at = 1; (at = text.find(word, at)) != std::string_view::npos;) {
    const std::string_view before = text.substr(0, text.find_last_not_of(" \t", at - 1) + 1);
    at += word.size();
    if (!before.ends_with('#') && !before.ends_with("__has_")) continue;
    if (text.substr(at).starts_with("_next")) at += 5;
    const std::size_t start = text.find_first_not_of(" \t(", at);
    const std::size_t end = text.find_first_of("\">\n", start + 1);
    if (start == std::string_view::npos || end == std::string_view::npos) break;
    if ((text[start] == '"' || text[start] == '<') && text[end] != '\n') {
      names.push_back(text.substr(start, end - start));
    }
  }
  return names;
}

class InputFinder {
 public:
  explicit InputFinder(const KernelVariant& variant) : source_folder_(variant.file.parent_path()) {
    std::vector<std::string> options = inherited_nvcc_options();
    for (const auto* list : {&variant.options, &variant.flags}) {
      options.insert(options.end(), list->begin(), list->end());
    }
    read_options(options, 0);
    for (const Path& folder : variant.include_folders) {
      folders_.push_back(folder.lexically_relative(source_folder_));
    }
    for (const std::string_view name : header_variables) {
      const std::string setting = setting_of(name);
      if (setting.empty()) continue;
      for (const std::string_view folder : split(setting, ':')) folders_.emplace_back(folder);
    }
    add(variant.file.filename());
    for (const Path& source : variant.sources) add(source.lexically_relative(source_folder_));
  }

  void add_reported(const Path& file) {
    add(file);
    if (is_linked(file)) {
      if (file.is_relative()) look_for(file.filename(), folders_);
      return;
    }
    // A macro may have named it, which reading the text does not show.
    for (const Path& folder : folders_) {
      const Path name = without_dots(file).lexically_relative(folder);
      if (!name.empty() && *name.begin() != "..") look_for(name, from(Path()));
    }
  }

  std::set<Path> finish() {
    while (!unread_.empty()) {
      const Path file = std::move(unread_.back());
      unread_.pop_back();
      if (is_linked(file)) continue;
      const std::string text = InputFile(source_folder_ / file).read_all();
      for (const std::string_view name : named_headers(text)) {
        // The system's headers name many that are not for this machine, so only what the compiler
        // reported of them counts.
        const bool beside = name[0] == '"' && file.is_relative();
        look_for(name.substr(1), beside ? from(file.parent_path()) : folders_);
      }
    }
    return std::move(files_);
  }

 private:
  [[nodiscard]] bool is_file(const Path& file) const {
    std::error_code absent;
    return std::filesystem::is_regular_file(source_folder_ / file, absent);
  }

  // Returns whether it exists.
  bool add(const Path& file) {
    const auto [place, is_new] = files_.insert(without_dots(file));
    if (!is_file(file)) return false;
    // Two spellings of one file are read once, or a loop of includes through ".." would not end.
    if (is_new && read_.insert(std::filesystem::canonical(source_folder_ / file)).second) {
      unread_.push_back(*place);
    }
    return true;
  }

  // Where a name in quotes is looked for.
  [[nodiscard]] std::vector<Path> from(const Path& own_folder) const {
    std::vector<Path> folders = {own_folder, Path()};
    folders.insert(folders.end(), folders_.begin(), folders_.end());
    return folders;
  }

  void look_for(const Path& name, const std::vector<Path>& folders) {
    for (const Path& folder : folders) {
      if (add(folder / name)) return;
    }
  }

  // Any part of an option may name a folder to search, or a file, which may hold more options.
  void read_options(const std::vector<std::string>& options, int depth) {
    std::string text;
    for (const std::string& option : options) text += option + '\n';
    std::vector<std::string> parts = options;
    std::ranges::replace_if(
        text,
        [](char letter) {
          return std::string_view(" \t\r,=@\"'").find(letter) != std::string_view::npos;
        },
        '\n');
    for (const std::string_view part : split(text, '\n')) parts.emplace_back(part);
    for (std::string_view part : parts) {
      for (const std::string_view start : {"-isystem", "-iquote", "-include", "-I", "-L"}) {
        if (part.starts_with(start)) part.remove_prefix(start.size());
      }
      std::error_code absent;
      if (part.empty()) continue;
      if (std::filesystem::is_directory(source_folder_ / part, absent)) {
        if (std::ranges::count(folders_, Path(part)) == 0) folders_.emplace_back(part);
      } else if (is_file(part) && !files_.contains(without_dots(part))) {
        add(part);
        const InputFile file(source_folder_ / part);
        if (depth < 4 && file.size() < (1 << 16) && !is_linked(part)) {
          read_options({file.read_all()}, depth + 1);
        }
      }
    }
  }

  Path source_folder_;
  std::vector<Path> folders_;  // that are searched before the system's
  std::set<Path> files_;
  std::set<Path> read_;
  std::vector<Path> unread_;
};

}  // namespace

bool is_linked(const Path& file) {
  return std::ranges::count(words(".o", ".a", ".so"), file.extension().native()) > 0 ||
         file.filename().native().find(".so.") != std::string::npos;
}

std::set<Path> build_inputs(const KernelVariant& variant, const std::vector<Path>& read) {
  InputFinder finder(variant);
  for (const Path& file : read) finder.add_reported(file);
  return finder.finish();
}

std::string fingerprint(const Path& source_folder, const Path& file) {
  const Path path = source_folder / file;
  std::error_code absent;
  const std::uint64_t size = std::filesystem::file_size(path, absent);
  if (absent) return "";
  // The system's libraries are too large to read at every start.
  if (file.is_absolute() && size > (1 << 20)) {
    return fmt::format("{} {}", size,
                       std::filesystem::last_write_time(path, absent).time_since_epoch().count());
  }
  try {
    return digest_of_file(path);
  } catch (const BadInput&) {
    return "";
  }
}

std::vector<std::string> search_settings() {
  std::vector<std::string> settings = inherited_nvcc_options();
  for (const std::string_view name : header_variables) settings.push_back(setting_of(name));
  for (const std::string_view name : {"LIBRARY_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX",
                                      "INCLUDES", "LIBRARIES", "PTXAS_FLAGS", "CUDAFE_FLAGS"}) {
    settings.push_back(setting_of(name));
  }
  return settings;
}

}  // namespace gridrun
