#include "compile/nvcc.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/host.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "compile/build_inputs.hpp"
#include "compile/build_messages.hpp"
#include "compile/device_code.hpp"
#include "compile/nvcc_options.hpp"

namespace gridrun {
namespace {

// Folders go by CPATH, since nvcc hands its -I options to a shell.
std::string include_path(const KernelVariant& variant) {
  std::vector<std::string> folders;
  folders.reserve(variant.include_folders.size() + 1);
  for (const Path& folder : variant.include_folders) {
    folders.push_back(folder.lexically_relative(variant.file.parent_path()));
  }
  if (const char* const inherited = std::getenv("CPATH")) folders.emplace_back(inherited);
  return fmt::format("CPATH={}", fmt::join(folders, ":"));
}

// Where NVIDIA's Python packages of nvcc are looked for.
Path wheels_folder() {
  const char* const data_home = std::getenv("XDG_DATA_HOME");
  if (data_home && *data_home == '/') return Path(data_home) / "gridrun/cuda";
  const char* const home = std::getenv("HOME");
  return Path(home ? home : "/") / ".local/share/gridrun/cuda";
}

std::string program_identity(const std::optional<Path>& program) {
  if (!program) return "";
  const Path real = std::filesystem::canonical(*program);
  return fmt::format("{} {} {}", real.native(), std::filesystem::file_size(real),
                     std::filesystem::last_write_time(real).time_since_epoch().count());
}

// nvcc writes a Make rule: the target, then one escaped path on each continued line.
std::vector<Path> read_dependencies(const Path& rule_file) {
  std::vector<Path> files;
  if (!std::filesystem::exists(rule_file)) return files;
  const std::string rule = InputFile(rule_file).read_all();
  const std::vector<std::string_view> lines = split(rule, '\n');
  for (std::string_view line : std::span(lines).subspan(1)) {
    if (line.ends_with('\\')) line.remove_suffix(1);
    std::string path(trim(line));
    for (std::size_t at = 0; (at = path.find("\\ ", at)) != std::string::npos;) path.erase(at, 1);
    if (!path.empty()) files.emplace_back(path);
  }
  return files;
}

// A shared library is found again by the path that it was linked with.
std::string path_for_nvcc(const KernelVariant& variant, const Path& file) {
  return file.extension() == ".so" ? file : file.lexically_relative(variant.file.parent_path());
}

// Hides all but the wrapper's functions. So the linker may drop the rest, and no "unique" symbol of
// an inline function keeps the library loaded.
constexpr std::string_view export_script = "{ global: gridrun_*; local: *; };\n";

class Build {
 public:
  Build(const KernelVariant& variant, int architecture, const Path& folder)
      : variant_(variant), folder_(folder), runtime_link_(folder / "gridrun_runtime") {
    if (folder.native().find(',') != std::string::npos) {
      throw MachineFailure(fmt::format(
          "nvcc cannot work in '{}', as it splits paths at commas: set XDG_CACHE_HOME to another "
          "folder",
          folder.native()));
    }
    // gridrun may be installed under any name, so nvcc is given a link to its runtime.
    KernelVariant linked = variant;
    if (!variant.runtime_folder.empty()) {
      std::filesystem::remove(runtime_link_);
      std::filesystem::create_directory_symlink(variant.runtime_folder, runtime_link_);
      linked.runtime_folder = runtime_link_;
    }
    options_ = nvcc_options(linked, architecture);
  }

  NvccResult run(const Exports& exports) {
    const bool is_source = !is_device_code(variant_.file);
    bool compiled = (is_source || pack_device_code(exports)) &&
                    compile("gridrun_wrapper.cu", wrapper_source(variant_, exports));
    if (is_source) read_declarations(folder_ / "gridrun_wrapper.cpp4.ii");
    for (const Path& source : variant_.sources) {
      if (!compiled) break;
      if (is_linked(source)) {
        linked_.push_back(path_for_nvcc(variant_, source));
      } else {
        compiled = compile(
            fmt::format("gridrun_wrapper_{}{}", linked_.size(), source.extension().native()),
            including_source(variant_, source));
      }
    }
    if (compiled) link();
    return std::move(result_);
  }

  NvccResult only_preprocess() {
    const Path source = folder_ / "gridrun_wrapper.cu";
    replace_file(source, including_source(variant_, variant_.file));
    result_.messages = nvcc({"-E", source, "-o", folder_ / "text"}).errors;
    read_declarations(folder_ / "text");
    return std::move(result_);
  }

 private:
  [[nodiscard]] Captured nvcc(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), nvcc_path());
    arguments.insert(arguments.end(), options_.begin(), options_.end());
    std::vector<std::string> environment = current_environment();
    std::erase_if(environment, [](std::string_view setting) {
      return setting.starts_with("CPATH=") || setting.starts_with("TMPDIR=") ||
             setting.starts_with("LC_ALL=");
    });
    // The messages are read, so they must be in English.
    environment.insert(environment.end(),
                       {include_path(variant_), "TMPDIR=" + folder_.native(), "LC_ALL=C"});
    return capture(killed_with_parent({arguments, variant_.file.parent_path(), environment}));
  }

  void read_declarations(const Path& preprocessed) {
    if (!std::filesystem::exists(preprocessed)) return;
    result_.declarations = find_declarations(InputFile(preprocessed).read_all());
  }

  // A #line directive puts its name among the dependencies, file or not.
  void add_read(Path file) {
    if (file.parent_path() == runtime_link_) file = variant_.runtime_folder / file.filename();
    std::error_code absent;
    if (!file.native().starts_with(folder_.native()) &&
        std::filesystem::is_regular_file(variant_.file.parent_path() / file, absent)) {
      result_.read.push_back(file);
    }
  }

  bool pack_device_code(const Exports& exports) {
    const std::vector<DeviceEntry> entries = read_device_entries(variant_.file);
    for (const DeviceEntry& entry : entries) {
      result_.declarations.push_back({.name = entry.name, .is_kernel = true});
    }
    std::vector<DeviceEntry> wanted;
    for (const ExportedFunction& function : exports.functions) {
      const DeviceEntry* const entry = find_device_entry(entries, function.name);
      if (!entry) {
        result_.messages = fmt::format("{}: error: \"{}\"", job_names_place, function.name);
        return false;
      }
      wanted.push_back(*entry);
    }
    const Path packed = folder_ / "gridrun_code.fatbin";
    replace_file(folder_ / stand_ins_file, stand_ins_source(wanted, packed));
    const Captured outcome =
        nvcc({"-fatbin", Path(".") / variant_.file.filename(), "-o", packed, "-Xptxas=-v"});
    result_.messages = outcome.errors + outcome.output;
    return outcome.status == 0;
  }

  bool compile(const std::string& name, const std::string& text) {
    const std::string source = folder_ / name;
    replace_file(source, text);
    linked_.push_back(source + ".o");
    const Captured outcome = nvcc({"-c", source, "-o", linked_.back(), "-Xptxas=-v", "-MD", "-MF",
                                   source + ".d", "--keep", "--keep-dir", folder_});
    result_.messages += outcome.errors + outcome.output;
    for (const Path& file : read_dependencies(source + ".d")) add_read(file);
    return outcome.status == 0;
  }

  [[nodiscard]] bool needs_device_link() const {
    const std::string given =
        fmt::format("{} {}", fmt::join(options_, " "), fmt::join(inherited_nvcc_options(), " "));
    return !variant_.libraries.empty() || std::ranges::any_of(variant_.sources, is_linked) ||
           std::ranges::any_of(words("-rdc", "-relocatable", "-dlto", "-optf", "-options-file"),
                               [&](auto word) { return given.find(word) != std::string::npos; });
  }

  void link() {
    // `-x cu` would have nvcc compile the objects.
    remove_options(options_, words("-x", "--x"), [](std::string_view) { return true; });
    const Path product = folder_ / "product";
    // -z defs: an undefined function is an error now, not when the library is loaded.
    std::vector<std::string> arguments = {"-o", product, "-Xlinker=--gc-sections,-z,defs,--trace"};
    arguments.insert(arguments.end(), linked_.begin(), linked_.end());
    if (!needs_device_link()) arguments.emplace_back("--no-device-link");
    if (!variant_.is_program) {
      replace_file(folder_ / "gridrun_exports", export_script);
      arguments.insert(arguments.end(),
                       {"-shared", "-L", folder_, "-Xlinker=--version-script=gridrun_exports"});
    }
    for (const std::string& name : variant_.libraries) arguments.push_back("-l" + name);
    Captured outcome = nvcc(arguments);
    // The toolkit's libraries take long to load, so they come only if something is missing. They
    // are machine code, which the CPU cannot run.
    const std::vector<std::string> wanted = toolkit_libraries_for(outcome.errors);
    if (!wanted.empty() && variant_.runtime_folder.empty()) {
      for (const std::string& name : wanted) arguments.push_back("-l" + name);
      outcome = nvcc(arguments);
    }
    result_.messages += outcome.errors;
    for (const std::string_view line : split(outcome.output, '\n')) add_read(line);
    if (outcome.status == 0) result_.product = product;
  }

  const KernelVariant& variant_;
  const Path& folder_;
  Path runtime_link_;
  std::vector<std::string> options_;
  std::vector<std::string> linked_;
  NvccResult result_;
};

}  // namespace

const Path& nvcc_path() {
  static const Path path = [] {
    if (const std::optional<Path> found = find_program("nvcc")) return *found;
    const Path folder = wheels_folder();
    const Path from_wheels = folder / "nvidia/cu13/bin/nvcc";
    std::error_code absent;
    if (std::filesystem::exists(from_wheels, absent)) return Path(from_wheels);
    throw MachineFailure(fmt::format(
        "nvcc is not in PATH, and your own CUDA code needs it: add the CUDA toolkit's bin folder, "
        "often /usr/local/cuda/bin. Without a toolkit, this gets it from NVIDIA, with no root:\n"
        "  python3 -m pip install --target {} 'cuda-toolkit[nvcc,cccl,cudart,crt,nvvm]==13.0.*'",
        shell_quoted(folder.native())));
  }();
  return path;
}

std::string nvcc_version() {
  const std::string text = capture({{nvcc_path(), "--version"}}).output;
  const std::size_t start = text.find(", V");
  if (start == std::string::npos) return "unknown";
  return std::string(split(std::string_view(text).substr(start + 3), '\n').front());
}

std::vector<std::string> build_recipe(const KernelVariant& variant, int architecture) {
  std::vector<std::string> recipe = nvcc_options(variant, architecture);
  std::ranges::copy(search_settings(), std::back_inserter(recipe));
  if (fmt::to_string(fmt::join(recipe, " ")).find("=native") != std::string::npos) {
    recipe.push_back(cpu_name());
  }
  recipe.insert(recipe.end(),
                {wrapper_source(variant, {}), include_path(variant), program_identity(nvcc_path()),
                 program_identity(find_program("gcc")), program_identity(find_program("g++"))});
  for (const Path& source : variant.sources) recipe.push_back(path_for_nvcc(variant, source));
  for (const std::string& name : variant.libraries) recipe.push_back("-l" + name);
  return recipe;
}

NvccResult run_nvcc(const KernelVariant& variant, const Exports& exports, int architecture,
                    const Path& folder) {
  NvccResult result = Build(variant, architecture, folder).run(exports);
  if (variant.runtime_folder.empty() || !needs_hopper_features(result.messages)) return result;
  // The CPU's build is for plain sm_90, so that code which can do without wgmma does. Other code
  // must still compile: its other kernels run, and the instruction is refused by name.
  KernelVariant for_hopper = variant;
  for_hopper.flags.emplace_back("-arch=sm_90a");
  return Build(for_hopper, architecture, folder).run(exports);
}

NvccResult preprocess(const KernelVariant& variant, int architecture, const Path& folder) {
  return Build(variant, architecture, folder).only_preprocess();
}

}  // namespace gridrun
