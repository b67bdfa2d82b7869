#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/running.hpp"
#include "report/summary.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

std::vector<Path> runs_under(const Path& top) {
  namespace fs = std::filesystem;
  const auto is_run = [](const Path& folder) {
    std::error_code ignored;
    return !fs::is_symlink(folder, ignored) &&
           fs::exists(folder / "journal/manifest.json", ignored);
  };
  if (!fs::is_directory(top)) throw BadInput(fmt::format("there is no folder '{}'", top.native()));
  if (is_run(top)) return {top};
  std::vector<Path> runs;
  for (fs::recursive_directory_iterator entry(top, fs::directory_options::skip_permission_denied);
       entry != fs::recursive_directory_iterator(); ++entry) {
    if (!is_run(*entry)) continue;
    runs.push_back(*entry);
    entry.disable_recursion_pending();
  }
  return runs;
}

// run.json will do once a run has ended, and is far quicker to read than its journals.
Json summary_of(const Path& folder) {
  const Path file = folder / "run.json";
  if (std::filesystem::exists(file)) {
    Json summary = parse_record(InputFile(file).read_all());
    if (summary.contains("verdict") && summary["state"] != "running") return summary;
  }
  return open_record(open_run_folder(folder)).summary();
}

Json listing_of(const Path& folder) {
  Json entry = {{"folder", folder.native()}, {"created", nullptr}};
  try {
    Json summary = summary_of(folder);
    for (const char* const key : {"created", "name", "state", "verdict", "counts", "gpu", "git"}) {
      entry[key] = summary[key];
    }
  } catch (const BadInput& problem) {
    entry.update({{"state", "unreadable"}, {"message", problem.what()}});
  }
  return entry;
}

int list_runs(const Invocation& invocation) {
  std::vector<Json> runs;
  for (const Path& folder :
       runs_under(invocation.operands.empty() ? "runs" : invocation.operands[0])) {
    runs.push_back(listing_of(folder));
  }
  std::ranges::sort(runs, {},
                    [](const Json& run) { return std::tie(run["created"], run["folder"]); });
  if (invocation.wants_json()) {
    print_json({{"runs", runs}});
    return exit_ok;
  }
  Table table({"run", "created", "state", "verdict", ">passed", ">failed", ">cases", "on"});
  for (const Json& run : runs) {
    const auto field = std::bind_front(text_at, std::cref(run));
    table.add({field("/folder"), field("/created").substr(0, 16), field("/state"),
               field("/verdict"), field("/counts/passed"), field("/counts/failed"),
               field("/counts/total"), field("/gpu")});
  }
  print(runs.empty() ? "no runs\n" : table.text());
  return exit_ok;
}

}  // namespace

Subcommand list_command() {
  return {"list", "[DIR]", "list the runs under a folder (default: runs)", {}, list_runs};
}

}  // namespace gridrun
