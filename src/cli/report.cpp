#include "report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "report/speed.hpp"
#include "run/frozen_plan.hpp"

namespace gridrun {
namespace {

struct ReportFile {
  std::string_view format;
  std::string (*content)(const Report&);
  std::string name;  // as given; "-" is standard output
  Path path;
};

// With links followed, so that a link's target is replaced and not the link.
Path report_destination(const ReportFile& file, const Invocation& invocation) {
  namespace fs = std::filesystem;
  const auto refuse = [&](std::string_view problem) {
    throw BadInput(fmt::format("--{} '{}': {}", file.format, file.name, problem));
  };
  if (file.name == "-") {
    if (invocation.wants_json()) refuse("--json has standard output already");
    return file.name;
  }
  if (!Path(file.name).has_filename() ||
      (fs::exists(file.name) && !fs::is_regular_file(file.name))) {
    refuse("it needs a file's name, or - for standard output");
  }
  Path path = fs::weakly_canonical(fs::absolute(file.name));
  for (Path part = path; part.has_relative_path(); part = part.parent_path()) {
    constexpr std::array record = {"jobs.yaml", "run.json", "results.jsonl", "run.log",
                                   "journal",   "inputs",   "outputs"};
    if (std::ranges::count(record, part.filename().native()) > 0 &&
        fs::exists(RunFolder{part.parent_path()}.manifest_file())) {
      refuse("that is part of a run's record");
    }
  }
  return path;
}

std::vector<ReportFile> report_files(const Invocation& invocation) {
  std::vector<ReportFile> files;
  for (ReportFile file :
       {ReportFile{"html", format_html}, {"junit", format_junit}, {"csv", format_csv}}) {
    const std::optional<std::string> name = invocation.value(file.format);
    if (!name) continue;
    file.name = *name;
    file.path = report_destination(file, invocation);
    if (std::ranges::count(files, file.path, &ReportFile::path) > 0) {
      throw BadInput(fmt::format("two reports would both go to '{}'", file.name));
    }
    files.push_back(std::move(file));
  }
  if (files.empty()) throw BadInput("report needs --html FILE, --junit FILE or --csv FILE");
  return files;
}

int write_reports(const Invocation& invocation) {
  const std::vector<ReportFile> files = report_files(invocation);
  const std::optional<std::string> baseline = invocation.value("baseline");
  std::optional<double> limit;
  if (const auto slower = invocation.value("slower")) limit = parse_slower_limit(*slower);
  if (limit && !baseline) throw BadInput("--slower needs --baseline RUN");

  std::vector<RunFolder> folders;
  std::ranges::transform(invocation.operands, std::back_inserter(folders), open_run_folder);
  Report report(std::move(folders), open_record);
  if (baseline) report.compare_with(open_record(open_run_folder(*baseline)), limit);

  const bool lists_files =
      !invocation.wants_json() && std::ranges::count(files, "-", &ReportFile::name) == 0;
  Json written = Json::object();
  for (const ReportFile& file : files) {
    const std::string content = file.content(report);
    if (file.name == "-") {
      print(content);
      continue;
    }
    make_folders(file.path.parent_path());
    replace_file(file.path, content);
    written[std::string(file.format)] = file.name;
    if (lists_files) print(fmt::format("wrote {}\n", printable(file.name)));
  }
  if (invocation.wants_json()) {
    print_json({{"run", report.newest().folder().path.native()},
                {"verdict", name_of(report.verdict())},
                {"files", written},
                {"exit_code", exit_ok}});
  }
  return exit_ok;
}

}  // namespace

Subcommand report_command() {
  return {"report",
          "RUN...",
          "write reports; several runs give a history",
          {{"html", "FILE", "one page that needs no network; - is standard output"},
           {"junit", "FILE", "JUnit XML, for CI"},
           {"csv", "FILE", "a row for each result"},
           {"baseline", "RUN", "add what 'compare' finds in the newest run"},
           {"slower", "PERCENT", "with --baseline: judge speed too, such as 5%"}},
          write_reports};
}

}  // namespace gridrun
