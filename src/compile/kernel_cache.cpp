#include "compile/kernel_cache.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "array/digest.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/parallel.hpp"
#include "compile/build_inputs.hpp"
#include "compile/build_messages.hpp"
#include "compile/nvcc.hpp"

// A cache entry is <recipe>/<id>.json and the library that it names. <recipe> hashes the source,
// flags, architecture and compiler. The entry lists its exports and a fingerprint of each of the
// build's inputs, and fits if it has the names that are wanted and all those still match. Both
// files appear by rename, so no lock is needed.

namespace gridrun {
namespace {

Path recipe_folder(const KernelVariant& variant, int architecture) {
  Hasher recipe;
  for (const std::string& part : build_recipe(variant, architecture)) recipe.add_field(part);
  recipe.add_field(digest_of_file(variant.file));
  return cache_folder() / recipe.digest();
}

Exports exports_of(std::span<const KernelVariant> variants) {
  std::set<std::string> functions;
  std::set<std::string> symbols;
  for (const KernelVariant& variant : variants) {
    functions.insert({variant.kernel, variant.function, variant.setup});
    symbols.insert(variant.symbols.begin(), variant.symbols.end());
  }
  functions.erase("");
  Exports exports{.symbols = {symbols.begin(), symbols.end()}};
  for (const std::string& name : functions) exports.functions.push_back({name});
  return exports;
}

// With an entry for each overload of a name. Nothing if that changes nothing.
std::optional<Exports> with_overloads(const Exports& exports, const std::vector<Declaration>& all) {
  Exports expanded{.symbols = exports.symbols};
  bool changed = false;
  for (const ExportedFunction& function : exports.functions) {
    std::vector<Declaration> found = declarations_named(all, function.name);
    const bool is_overloaded = found.size() > 1;
    const bool has_arguments = function.name.find('<') != std::string::npos;
    std::erase_if(found, [&](const Declaration& each) {
      return each.is_template != has_arguments ||
             (each.is_template && each.template_parameters.empty());
    });
    if (!is_overloaded || found.empty()) {
      expanded.functions.push_back(function);
      continue;
    }
    changed = true;
    for (const Declaration& each : found) expanded.functions.push_back({function.name, each});
  }
  return changed ? std::optional(expanded) : std::nullopt;
}

// Null if the declarations do not say.
Json is_kernel(const ExportedFunction& function, const std::vector<Declaration>& all) {
  if (function.overload) return function.overload->is_kernel;
  const std::vector<Declaration> found = declarations_named(all, function.name);
  const std::size_t kernels = std::ranges::count(found, true, &Declaration::is_kernel);
  return found.empty() || (kernels > 0 && kernels < found.size()) ? Json() : Json(kernels > 0);
}

Json describe_exports(const Exports& exports, const NvccResult& result, std::string_view library) {
  Json functions = Json::array();
  for (const ExportedFunction& function : exports.functions) {
    functions.push_back({{"name", function.name},
                         {"is_kernel", is_kernel(function, result.declarations)},
                         {"types", find_table(library, function_marker + functions.size())}});
  }
  return {{"functions", functions},
          {"symbols", exports.symbols},
          {"symbol_types", find_table(library, symbols_marker)}};
}

CompiledKernel from_entry(const Json& entry, const Path& folder, const Path& source_folder) {
  const auto types = [](const Json& codes) {
    return decode_types(codes.get<std::vector<std::uint64_t>>());
  };
  CompiledKernel compiled{.library = folder / (entry.at("digest").get<std::string>() + ".so"),
                          .report = entry.at("report")};
  for (const Json& function : entry.at("functions")) {
    const Json& kind = function.at("is_kernel");
    compiled.functions.push_back({function.at("name"), static_cast<int>(compiled.functions.size()),
                                  kind.is_null() ? std::nullopt : std::optional(kind.get<bool>()),
                                  types(function.at("types"))});
  }
  for (const CppType& type : types(entry.at("symbol_types"))) {
    const std::size_t index = compiled.symbols.size();
    compiled.symbols.push_back({entry.at("symbols").at(index), static_cast<int>(index), type});
  }
  for (const Json& input : entry.at("inputs")) {
    const Path file = input.at(0).get<std::string>();
    if (input.at(1).get<std::string>().empty()) continue;
    if (file.is_relative()) compiled.own_files.push_back(source_folder / file);
    if (file.extension() == ".so") compiled.shared_libraries.push_back(source_folder / file);
  }
  return compiled;
}

bool has_exports(const Json& entry, const Exports& wanted) {
  const auto has_function = [&](const ExportedFunction& function) {
    return std::ranges::any_of(entry.at("functions"),
                               [&](const Json& each) { return each.at("name") == function.name; });
  };
  const auto symbols = entry.at("symbols").get<std::vector<std::string>>();
  return std::ranges::all_of(wanted.functions, has_function) &&
         std::ranges::includes(symbols, wanted.symbols);
}

std::optional<CompiledKernel> look_up(const Path& folder, const Exports& wanted,
                                      const Path& source_folder) {
  const auto is_unchanged = [&](const Json& input) {
    return input.at(1) == fingerprint(source_folder, input.at(0).get<std::string>());
  };
  std::error_code missing;
  for (const Path& path : std::filesystem::directory_iterator(folder, missing)) {
    if (path.extension() != ".json") continue;
    try {
      const Json entry = parse_json(InputFile(path).read_all());
      if (!has_exports(entry, wanted) || !std::ranges::all_of(entry.at("inputs"), is_unchanged)) {
        continue;
      }
      CompiledKernel compiled = from_entry(entry, folder, source_folder);
      if (entry.at("digest") == fingerprint(folder, compiled.library.filename())) return compiled;
    } catch (const Json::exception&) {
      continue;  // cut short by a power cut: build it again
    }
  }
  return std::nullopt;
}

struct ScratchFolder {
  explicit ScratchFolder(const Path& parent) : path(parent / ("build-" + random_token())) {
    make_folders(path);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  Path path;
};

CompiledKernel build(const KernelVariant& variant, const Exports& exports, int architecture,
                     const Path& folder, bool may_overload = true) {
  using Clock = std::filesystem::file_time_type::clock;
  const Path source_folder = variant.file.parent_path();
  const ScratchFolder scratch(folder);
  const auto started = Clock::now();
  const NvccResult result = run_nvcc(variant, exports, architecture, scratch.path);
  const bool failed = result.product.empty();
  if (failed) require_working_machine(result.messages, folder);
  if (failed && may_overload && blames_job_names(result.messages)) {
    if (const auto expanded = with_overloads(exports, result.declarations)) {
      return build(variant, *expanded, architecture, folder, false);
    }
  }

  Json inputs = Json::array();
  for (const Path& file : build_inputs(variant, result.read)) {
    inputs.push_back({file.native(), fingerprint(source_folder, file)});
    // Saved during the build: its fingerprint may not be of what was compiled.
    std::error_code absent;
    const auto saved = std::filesystem::last_write_time(source_folder / file, absent);
    if (saved > started && saved <= Clock::now() && !inputs.back()[1].get<std::string>().empty()) {
      return build(variant, exports, architecture, folder, may_overload);
    }
  }
  const std::string library = failed ? "" : InputFile(result.product).read_all();
  Json entry = describe_exports(exports, result, library);
  entry["digest"] = digest_of(std::as_bytes(std::span(library)));
  entry["report"] = result.messages;
  entry["inputs"] = std::move(inputs);
  CompiledKernel compiled = from_entry(entry, folder, source_folder);
  if (failed) {
    compiled.missing_symbols = missing_symbols(result.messages);
    compiled.errors = explain_failure(variant, exports, result);
    return compiled;
  }
  std::filesystem::rename(result.product, compiled.library);
  replace_file(Path(compiled.library).replace_extension(".json"), to_text(entry));
  return compiled;
}

using SharedBuild = std::shared_ptr<const CompiledKernel>;

// What this process has already looked up or built.
class KnownBuilds {
 public:
  SharedBuild find(const KernelVariant& variant, int architecture) {
    const std::scoped_lock lock(mutex_);
    const auto found = builds_.find({variant, architecture});
    return found == builds_.end() ? nullptr : found->second;
  }
  SharedBuild add(const KernelVariant& variant, int architecture, SharedBuild build) {
    const std::scoped_lock lock(mutex_);
    return builds_.emplace(std::pair(variant, architecture), std::move(build)).first->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<KernelVariant, int>, SharedBuild> builds_;
};

KnownBuilds& known_builds() {
  static KnownBuilds builds;
  return builds;
}

// The variants differ only in their exports.
SharedBuild find_or_build(std::span<const KernelVariant> variants, int architecture) {
  const KernelVariant& variant = variants.front();
  const Exports exports = exports_of(variants);
  const Path folder = recipe_folder(variant, architecture);
  std::optional<CompiledKernel> cached = look_up(folder, exports, variant.file.parent_path());
  return std::make_shared<CompiledKernel>(cached ? std::move(*cached)
                                                 : build(variant, exports, architecture, folder));
}

// Template arguments stay, so that a sweep over them compiles in parallel.
KernelVariant without_names(KernelVariant variant) {
  variant.kernel.erase(0, variant.kernel.find('<'));
  variant.function = variant.setup = "";
  variant.symbols.clear();
  return variant;
}

}  // namespace

Path cache_folder() {
  const char* const cache_home = std::getenv("XDG_CACHE_HOME");
  if (cache_home && *cache_home == '/') return Path(cache_home) / "gridrun";
  const char* const home = std::getenv("HOME");
  if (!home) throw MachineFailure("compiled kernels need a cache: set HOME or XDG_CACHE_HOME");
  return std::filesystem::absolute(home) / ".cache" / "gridrun";
}

SharedBuild compile_kernel(const KernelVariant& variant, int architecture) {
  if (SharedBuild known = known_builds().find(variant, architecture)) return known;
  return known_builds().add(variant, architecture, find_or_build({&variant, 1}, architecture));
}

void compile_kernels(const std::set<KernelVariant>& variants, int architecture) {
  std::map<KernelVariant, std::vector<KernelVariant>> by_build;
  for (const KernelVariant& variant : variants) {
    if (!known_builds().find(variant, architecture))
      by_build[without_names(variant)].push_back(variant);
  }
  std::vector<std::span<const KernelVariant>> groups;
  groups.reserve(by_build.size());
  for (const auto& [common, group] : by_build) groups.emplace_back(group);
  parallel_for(groups.size(), [&](std::uint64_t i, unsigned) {
    const SharedBuild shared = find_or_build(groups[i], architecture);
    // One wrong name must not fail the others, so each is then built alone.
    if (!shared->errors.empty() && groups[i].size() > 1) return;
    for (const KernelVariant& variant : groups[i])
      known_builds().add(variant, architecture, shared);
  });
  const std::vector<KernelVariant> all(variants.begin(), variants.end());
  parallel_for(all.size(),
               [&](std::uint64_t i, unsigned) { compile_kernel(all[i], architecture); });
}

std::vector<Declaration> list_declarations(const KernelVariant& variant, int architecture) {
  const ScratchFolder scratch(cache_folder());
  NvccResult result = preprocess(variant, architecture, scratch.path);
  require_working_machine(result.messages, cache_folder());
  if (result.declarations.empty() && !result.messages.empty()) {
    throw BadInput(explain_failure(variant, {}, result));
  }
  return std::move(result.declarations);
}

}  // namespace gridrun
