// Opens a run's folder, or claims a new one.
#pragma once

#include <optional>

#include "base/file.hpp"
#include "record/manifest.hpp"

namespace gridrun {

// A run's folder, and how the run was started.
struct RunFolder {
  Path path;
  Manifest manifest;

  [[nodiscard]] Path jobs_file() const { return path / "jobs.yaml"; }
  [[nodiscard]] Path journal_folder() const { return path / "journal"; }
  [[nodiscard]] Path manifest_file() const { return journal_folder() / "manifest.json"; }
  [[nodiscard]] Path log_file() const { return path / "run.log"; }

  // Oldest first. Throws BadInput if they cannot be listed.
  [[nodiscard]] std::vector<Path> journal_files() const;
  // `relative` is a path from a record. Throws BadInput if it would lead out of the folder.
  [[nodiscard]] Path inside(const std::string& relative) const;
  // Throws BadInput if jobs.yaml or a file in inputs/ is not as it was frozen, or if this
  // version does not know the run's rules.
  void check_frozen_files() const;
};

// Throws BadInput for a folder that is foreign, damaged or of a newer format.
RunFolder open_run_folder(const Path& path);

// Throws BadInput unless `folder` is new or empty.
void require_unused(const Path& folder);
// Makes `out`, or else a new folder under runs/, this process's own: of several that try at once,
// one succeeds.
Path claim_run_folder(const std::optional<Path>& out, std::string_view name);

// Throws a BadInput that names the `file` and `problem`.
[[noreturn]] void throw_damaged(const Path& file, std::string_view problem);

}  // namespace gridrun
