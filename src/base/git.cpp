#include "base/git.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace gridrun {

Json git_state_of(const Path& file) {
  constexpr std::string_view commit_label = "# branch.oid ";
  constexpr double seconds = 5;
  Captured status;
  try {
    status =
        capture({{"git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"},
                 std::filesystem::absolute(file).parent_path()},
                seconds);
  } catch (const MachineFailure&) {
    return nullptr;
  }
  const std::vector<std::string_view> lines = split(trim(status.output), '\n');
  if (status.status != 0 || !lines.front().starts_with(commit_label)) return nullptr;
  return {{"commit", lines.front().substr(commit_label.size())},
          {"dirty", !lines.back().starts_with('#')}};
}

}  // namespace gridrun
