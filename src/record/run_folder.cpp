#include "record/run_folder.hpp"

#include <fmt/chrono.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "array/digest.hpp"
#include "base/error.hpp"

namespace gridrun {
namespace {

// False if it is there already.
bool make_new_folder(const Path& folder) {
  if (mkdir(folder.c_str(), 0777) == 0) return true;
  if (errno == EEXIST) return false;
  throw MachineFailure(errno_message("cannot create the folder", folder.native()));
}

[[noreturn]] void throw_folder_used(const Path& folder) {
  throw BadInput(
      fmt::format("'{}' is not an empty folder, and gridrun overwrites nothing: give --out "
                  "a new one, or finish a run there with 'gridrun resume'",
                  folder.native()));
}

std::string folder_stem(std::string_view name) {
  std::string stem(name.substr(0, 64));
  std::ranges::replace_if(
      stem, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0 && c != '-'; },
      '_');
  return fmt::format("{}-{:%Y%m%d-%H%M%S}", stem, fmt::gmtime(std::time(nullptr)));
}

void require_known_format(const Json& record, const Path& folder) {
  const Json& format = record.at("format");
  if (format.is_number_integer() && format >= oldest_run_format && format <= newest_run_format) {
    return;
  }
  throw BadInput(
      fmt::format("'{}' is a run of format {}, and this gridrun reads up to format {}: it needs a "
                  "newer gridrun",
                  folder.native(), to_text(format), newest_run_format));
}

}  // namespace

void throw_damaged(const Path& file, std::string_view problem) {
  throw BadInput(fmt::format("the run's record is damaged: '{}': {}", file.native(), problem));
}

std::vector<Path> RunFolder::journal_files() const {
  std::vector<Path> files;
  std::error_code error;
  for (const Path& file : std::filesystem::directory_iterator(journal_folder(), error)) {
    if (file.extension() == ".jsonl" && !file.filename().native().starts_with('.')) {
      files.push_back(file);
    }
  }
  if (error) throw_damaged(journal_folder(), error.message());
  std::ranges::sort(files);
  return files;
}

Path RunFolder::inside(const std::string& relative) const {
  const Path normal = Path(relative).lexically_normal();
  if (normal.empty() || normal.is_absolute() || *normal.begin() == "..") {
    throw_damaged(path, fmt::format("the path '{}' leads out of the folder", relative));
  }
  return path / normal;
}

void RunFolder::check_frozen_files() const {
  if (manifest.rules > newest_rules) {
    throw BadInput(fmt::format(
        "'{}' is judged by rules {}, and this gridrun knows up to {}: it needs a newer gridrun",
        path.native(), manifest.rules, newest_rules));
  }
  for (const auto& [file, digest] : manifest.digests) {
    const std::string now = digest_of_file(inside(file));
    if (now == digest) continue;
    throw BadInput(fmt::format("the frozen file '{}' was altered: its digest is {}, and was {}",
                               inside(file).native(), now, digest));
  }
}

RunFolder open_run_folder(const Path& path) {
  RunFolder run{path.has_filename() || !path.has_parent_path() ? path : path.parent_path()};
  std::error_code error;
  // A later format may lay out its journal differently, but run.json will say which it is.
  if (const Path summary = path / "run.json"; std::filesystem::is_regular_file(summary, error)) {
    const Json record = parse_record(InputFile(summary).read_all());
    if (record.contains("format") && record["format"].is_number()) {
      require_known_format(record, path);
    }
  }
  if (!std::filesystem::exists(run.manifest_file(), error)) {
    const char* problem = "it has no journal/manifest.json";
    if (!std::filesystem::is_directory(path, error)) problem = "there is no such folder";
    if (std::filesystem::exists(run.journal_folder(), error)) {
      problem =
          "it has no journal/manifest.json, as when a run is killed before it starts; run the job "
          "file again";
    }
    throw BadInput(fmt::format("'{}' is not a run folder: {}", path.native(), problem));
  }
  const Json record = parse_record(InputFile(run.manifest_file()).read_all());
  if (!record.contains("format")) throw_damaged(run.manifest_file(), "it is not a manifest");
  require_known_format(record, path);
  try {
    run.manifest = parse_manifest(record);
  } catch (const BadInput& problem) {
    throw_damaged(run.manifest_file(), problem.what());
  } catch (const Json::exception& problem) {
    throw_damaged(run.manifest_file(), problem.what());
  }
  return run;
}

void require_unused(const Path& folder) {
  std::error_code error;
  if (folder.empty()) throw BadInput("--out needs a folder's name");
  if (!std::filesystem::exists(folder, error)) return;
  if (!std::filesystem::is_directory(folder, error) ||
      (!std::filesystem::is_empty(folder, error) && !error)) {
    throw_folder_used(folder);
  }
}

Path claim_run_folder(const std::optional<Path>& out, std::string_view name) {
  Path folder;
  if (out) {
    folder = out->has_filename() ? *out : out->parent_path();
    require_unused(folder);
    make_folders(folder);
  } else {
    make_folders("runs");
    const std::string stem = "runs/" + folder_stem(name);
    folder = stem;
    for (int copy = 2; !make_new_folder(folder); ++copy) folder = fmt::format("{}-{}", stem, copy);
  }
  if (!make_new_folder(folder / "journal")) throw_folder_used(folder);
  return folder;
}

}  // namespace gridrun
