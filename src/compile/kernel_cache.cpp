#include "compile/kernel_cache.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "array/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "compile/nvcc.hpp"

// A cache entry is <recipe>/<id>.json and the library that it names. <recipe> hashes the source,
// flags, architecture and compiler; the entry lists the digest of every file that the build read,
// and fits if they all still match. Both files appear by rename, so no lock is needed.

namespace gridrun {
namespace {

Path cache_folder() {
  const char* const cache_home = std::getenv("XDG_CACHE_HOME");
  if (cache_home && *cache_home == '/') return Path(cache_home) / "gridrun";
  const char* const home = std::getenv("HOME");
  if (!home) throw MachineFailure("compiled kernels need a cache: set HOME or XDG_CACHE_HOME");
  return std::filesystem::absolute(home) / ".cache" / "gridrun";
}

// Empty for a file that is gone.
std::string current_digest(const Path& file) {
  try {
    return digest_of_file(file);
  } catch (const BadInput&) {
    return "";
  }
}

// An include folder is searched before the system's and those after it, so a new file there can
// change a build without any listed file changing. Such names are listed too, as absent.
void list_shadowing_names(const KernelVariant& variant, Json& files) {
  const Path source_folder = variant.file.parent_path();
  std::vector<Path> search_order = {"."};
  for (const Path& folder : variant.include_folders) {
    search_order.push_back(folder.lexically_relative(source_folder));
  }
  const Json found = files;
  for (const auto& [file, digest] : found.items()) {
    for (std::size_t later = 1; later < search_order.size(); ++later) {
      const Path name = Path(file).lexically_relative(search_order[later]);
      if (name.empty() || *name.begin() == "..") continue;
      for (const Path& earlier : std::span(search_order).first(later)) {
        const Path rival = (earlier / name).lexically_normal();
        if (!std::filesystem::exists(source_folder / rival)) files[rival] = "";
      }
    }
  }
}

CompiledKernel from_entry(const Json& entry, const Path& folder, const Path& source_folder) {
  const auto types = [&](const char* key) {
    return decode_types(entry.at(key).get<std::vector<std::uint64_t>>());
  };
  CompiledKernel compiled{.library = folder / entry.at("library").get<std::string>(),
                          .report = entry.at("report"),
                          .kernel_parameters = types("kernel"),
                          .function_parameters = types("function"),
                          .symbols = types("symbols")};
  for (const auto& [file, digest] : entry.at("files").items()) {
    if (Path(file).is_relative() && !digest.get<std::string>().empty()) {
      compiled.own_files.push_back((source_folder / file).lexically_normal());
    }
  }
  return compiled;
}

std::optional<CompiledKernel> look_up(const Path& folder, const Path& source_folder) {
  std::error_code missing;
  for (const Path& path : std::filesystem::directory_iterator(folder, missing)) {
    if (path.extension() != ".json") continue;
    try {
      const Json entry = parse_json(InputFile(path).read_all());
      const bool fits = std::ranges::all_of(entry.at("files").items(), [&](const auto& file) {
        return file.value() == current_digest(source_folder / file.key());
      });
      if (!fits) continue;
      CompiledKernel compiled = from_entry(entry, folder, source_folder);
      if (entry.at("digest") == current_digest(compiled.library)) return compiled;
    } catch (const Json::exception&) {
      continue;  // cut short by a power cut: build it again
    }
  }
  return std::nullopt;
}

std::string without_ptxas_report(std::string_view messages) {
  std::string kept;
  for (const std::string_view line : split(messages, '\n')) {
    if (line.starts_with("ptxas info") ||
        line.find("bytes stack frame") != std::string_view::npos ||
        line.find("gridrun_wrapper.cu\".") != std::string_view::npos || trim(line).empty()) {
      continue;
    }
    kept += fmt::format("\n{}", line.starts_with("./") ? line.substr(2) : line);
  }
  return shortened(kept, 8000);
}

struct ScratchFolder {
  Path path;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

CompiledKernel build(const KernelVariant& variant, int architecture, const Path& folder) {
  const Path source_folder = variant.file.parent_path();
  const ScratchFolder scratch{folder / ("build-" + random_token())};
  make_folders(scratch.path);
  const auto started = std::filesystem::file_time_type::clock::now();
  const NvccResult result = run_nvcc(variant, architecture, scratch.path);
  if (result.messages.find("No space left on device") != std::string::npos) {
    throw MachineFailure(
        fmt::format("cannot write '{}': No space left on device", folder.native()));
  }

  Json files = Json::object();
  for (const Path& file : result.dependencies) {
    files[file] = current_digest(source_folder / file);
    // Saved during the build: its digest may not be of what was compiled.
    const auto saved = std::filesystem::last_write_time(source_folder / file);
    if (saved > started && saved <= std::filesystem::file_time_type::clock::now()) {
      return build(variant, architecture, folder);
    }
  }
  files[variant.file.filename()] = current_digest(variant.file);
  list_shadowing_names(variant, files);

  const std::string library =
      result.succeeded ? InputFile(scratch.path / "kernel.so").read_all() : "";
  const std::string digest = digest_of(std::as_bytes(std::span(library)));
  const Json entry = {{"library", digest + ".so"},
                      {"digest", digest},
                      {"report", result.messages},
                      {"kernel", find_table(library, kernel_marker)},
                      {"function", find_table(library, function_marker)},
                      {"symbols", find_table(library, symbols_marker)},
                      {"files", files}};
  CompiledKernel compiled = from_entry(entry, folder, source_folder);
  if (result.succeeded) {
    replace_file(compiled.library, library);
    replace_file(folder / (digest + ".json"), to_text(entry));
  } else {
    compiled.errors = fmt::format("nvcc cannot compile '{}':{}", variant.file.native(),
                                  without_ptxas_report(result.messages));
  }
  return compiled;
}

}  // namespace

std::shared_ptr<const CompiledKernel> compile_kernel(const KernelVariant& variant,
                                                     int architecture) {
  static std::mutex mutex;
  static std::map<std::pair<KernelVariant, int>, std::shared_ptr<const CompiledKernel>> known;
  const std::pair key(variant, architecture);
  {
    const std::scoped_lock lock(mutex);
    if (const auto found = known.find(key); found != known.end()) return found->second;
  }
  Hasher recipe;
  for (const std::string& part : build_recipe(variant, architecture)) recipe.add_field(part);
  recipe.add_field(digest_of_file(variant.file));
  const Path folder = cache_folder() / recipe.digest();

  std::optional<CompiledKernel> cached = look_up(folder, variant.file.parent_path());
  auto compiled = std::make_shared<CompiledKernel>(cached ? std::move(*cached)
                                                          : build(variant, architecture, folder));
  const std::scoped_lock lock(mutex);
  return known.emplace(key, std::move(compiled)).first->second;
}

}  // namespace gridrun
