#include "device/cpu/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/text.hpp"

namespace gridrun {
namespace {

constexpr std::size_t widest_source_line = 120;

std::size_t parts_in_common_at_end(const Path& a, const Path& b) {
  const std::vector<Path> left(a.begin(), a.end());
  const std::vector<Path> right(b.begin(), b.end());
  return std::ranges::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend()).in1 -
         left.rbegin();
}

Path file_now(const Sources& sources, const Path& then) {
  const auto likeness = [&](const Path& file) {
    return parts_in_common_at_end(file, then.lexically_normal());
  };
  const auto best = std::ranges::max_element(sources.own_files, {}, likeness);
  return best != sources.own_files.end() && likeness(*best) > 0 ? *best : then;
}

std::string text_of_line(const Path& file, int number) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return "";
  std::ifstream lines(file);
  std::string line;
  while (number-- > 0 && std::getline(lines, line)) {
  }
  return lines ? shortened(trim(line), widest_source_line) : "";
}

// A row for each side: "reduce.cu:6  thread 35 reads   v = scratch[lane];"
std::string rows_of(const Sources& sources, const ptx::Finding& finding) {
  std::vector<std::array<std::string, 3>> rows;
  std::array<std::size_t, 2> widths{};
  for (const ptx::Party& party : {finding.at, finding.other.value_or(ptx::Party{})}) {
    if (party.file.empty()) continue;
    const SourceLine place = sources.place_of(party);
    rows.push_back({fmt::format("{}:{}", place.file, place.line), party.action,
                    text_of_line(file_now(sources, party.file), party.line)});
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], rows.back()[i].size());
  }
  std::string text;
  for (const auto& [place, action, line] : rows) {
    text += '\n';
    text += trim(fmt::format("{:{}}  {:{}}   {}", place, widths[0], action, widths[1], line));
  }
  return text;
}

}  // namespace

SourceLine Sources::place_of(const ptx::Party& party) const {
  const Path file = file_now(*this, party.file);
  const bool is_own = std::ranges::count(own_files, file) > 0;
  return {is_own ? file.lexically_relative(folder) : file.filename(),
          static_cast<unsigned>(party.line)};
}

std::vector<Finding> Sources::findings_of(const runtime::Report& report) const {
  std::vector<Finding> findings;
  for (const ptx::Finding& from : report.findings) {
    // A read that comes before the write that it races with finds nothing there, of course.
    const auto races_here = [&](const Finding& it) {
      return it.reason == Reason::race && it.place == place_of(from.at);
    };
    if (from.kind == ptx::FindingKind::uninitialized && std::ranges::any_of(findings, races_here))
      continue;
    Finding& finding =
        findings.emplace_back(Finding{.kind = std::string(ptx::name_of(from.kind)),
                                      .place = place_of(from.at),
                                      .message = from.message + rows_of(*this, from)});
    if (ptx::is_error(from.kind)) finding.reason = parse_reason(finding.kind);
    if (from.other) finding.other = place_of(*from.other);
  }
  if (!report.failed_launch.empty()) {
    findings.push_back(
        {.kind = "launch", .reason = Reason::launch, .message = report.failed_launch});
  }
  return findings;
}

std::string Sources::refusal(const ptx::Unsupported& unsupported) const {
  const SourceLine place = place_of(unsupported.at);
  return fmt::format("the CPU cannot run this code: {}{}",
                     place.file.empty() ? "" : fmt::format("{}:{}: ", place.file, place.line),
                     unsupported.message);
}

}  // namespace gridrun
