#include <fmt/format.h>

#include <algorithm>
#include <pugixml.hpp>
#include <sstream>

#include "base/text.hpp"
#include "report/report.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

// pugixml would write control characters, U+FFFE, U+FFFF and broken UTF-8, which parsers refuse.
std::string legal_in_xml(std::string_view text) {
  std::string legal = as_utf8(printable_lines(text));
  for (const char* const refused : {"\xef\xbf\xbe", "\xef\xbf\xbf"}) {
    for (std::size_t at = 0; (at = legal.find(refused, at)) != std::string::npos;) {
      legal.replace(at, 3, "\xef\xbf\xbd");
    }
  }
  return legal;
}

void set_attribute(pugi::xml_node node, const char* name, std::string_view text) {
  node.append_attribute(name) = legal_in_xml(printable(text)).c_str();
}

// GitLab shows only the element's text, and Jenkins leads with the attribute.
void add_outcome(pugi::xml_node test, const char* element, std::string_view type,
                 std::string_view text) {
  const pugi::xml_node outcome = test.append_child(element);
  if (!type.empty()) set_attribute(outcome, "type", type);
  set_attribute(outcome, "message", split(text, '\n').front());
  outcome.text() = legal_in_xml(text).c_str();
}

std::string measurements_of(const CaseResult& result) {
  std::string text;
  if (const auto& time = result.measured.kernel_ms) {
    const std::string rate = format_rate(result);
    text = trim(fmt::format("{}{}{} on {} {} {}", format_seconds(time->median / 1e3),
                            rate.empty() ? "" : ", ", rate, result.host, result.model(),
                            result.uuid()));
  }
  if (result.rule()) text += "\nmargin: " + format_margin(result);
  for (const std::string& warning : result.warnings) text += "\nwarning: " + warning;
  return text;
}

// The <testsuite> elements of one run: one for each job.
class RunSuites {
 public:
  RunSuites(pugi::xml_node root, const RunRecord& record, std::string label)
      : root_(root),
        run_(record.folder()),
        label_(std::move(label)),
        stopped_early_(record.state() == "stopped") {
    record.for_each_decoded([&](const CaseResult& result) { add_result(result); });
    for (const SearchKey& search : record.searches()) {
      if (record.has_ended(search) || stopped_early_) continue;
      const CaseName& name = record.cases().searches()[search.search].name;
      const std::string place = fmt::format("shard {} slot {}", search.shard, search.slot);
      add_outcome(add_test(name.job, name.id, place, 0), "error", "not_run",
                  "the search has not ended");
    }
  }

  void add_differences(const Comparison& comparison) {
    for (const Difference& difference : comparison.differences()) {
      if (difference.verdict <= RunVerdict::unverified) continue;
      const ComparedResult& subject = *difference.subject;
      const std::optional<std::size_t> row = comparison.row_of(difference);
      if (row && (subject.status == Status::failed || !subject.has_verdict())) continue;
      // Another GPU may have moved up into a lost one's slot.
      const std::string_view lost_place = subject.place.empty() ? subject.place : subject.uuid;
      pugi::xml_node test =
          row ? tests_[*row] : add_test(std::string(subject.job), subject.id, lost_place, 0);
      if (!test.child("failure").empty()) continue;
      test.remove_child("skipped");
      add_outcome(test, "failure", name_of(difference.change),
                  fmt::format("{}: {}", label_of(difference.change), difference.detail));
      test.prepend_move(test.last_child());  // the schema has it before <system-out>
    }
  }

 private:
  pugi::xml_node add_test(const std::string& job, std::string_view id, std::string_view place,
                          double seconds) {
    // Jenkins takes what is before the last dot for a package.
    std::string class_name = job;
    std::ranges::replace(class_name, '.', '_');
    class_name.insert(0, label_ + ".");
    pugi::xml_node& suite = suites_[job];
    if (suite.empty()) {
      suite = root_.append_child("testsuite");
      set_attribute(suite, "name", class_name);
      set_attribute(suite, "timestamp", run_.manifest.created.substr(0, 19));
    }
    const pugi::xml_node test = suite.append_child("testcase");
    set_attribute(test, "classname", class_name);
    // GitLab drops all but the first test of a name.
    set_attribute(test, "name", fmt::format("{}{}{}", id, place.empty() ? "" : " on ", place));
    set_attribute(test, "time", fmt::format("{:.3f}", seconds));
    return test;
  }

  void add_result(const CaseResult& result) {
    const auto& stages = result.measured.stage_ms;
    pugi::xml_node test = add_test(result.name.job, result.name.id, place_of(run_.manifest, result),
                                   stages.empty() ? 0 : stages.back().second / 1e3);
    tests_.push_back(test);
    const Status status = result.status();
    const std::string& message = result.message();
    if (status == Status::failed) {
      add_outcome(test, "failure", result.reason(),
                  fmt::format("{}: {}\nagain: {}", result.reason(), message,
                              repeat_command(run_, result.name.id, result.key)));
    } else if (status == Status::unverified) {
      add_outcome(test, "skipped", "", "it ran, and was not checked (verify: off)");
    } else if (status == Status::skipped) {
      add_outcome(test, "skipped", "", fmt::format("{}: {}", result.reason(), message));
    } else if (status == Status::not_run && stopped_early_) {
      add_outcome(test, "skipped", "", "--fail-fast stopped the run before it");
    } else if (status == Status::not_run) {
      // As <skipped>, a run that died would look green.
      add_outcome(test, "error", "not_run", message.empty() ? "it did not run" : message);
    }
    if (const std::string measured = measurements_of(result); !measured.empty()) {
      test.append_child("system-out").text() = legal_in_xml(trim(measured)).c_str();
    }
  }

  pugi::xml_node root_;
  const RunFolder& run_;
  std::string label_;
  bool stopped_early_;
  std::map<std::string, pugi::xml_node> suites_;
  std::vector<pugi::xml_node> tests_;  // one for each result
};

void add_totals(pugi::xml_node node) {
  const pugi::xpath_node_set tests = node.select_nodes(".//testcase");
  node.append_attribute("tests") = tests.size();
  for (const auto& [total, element] :
       {std::pair{"failures", ".//failure"}, {"errors", ".//error"}, {"skipped", ".//skipped"}}) {
    node.append_attribute(total) = node.select_nodes(element).size();
  }
  double seconds = 0;
  for (const pugi::xpath_node& test : tests) seconds += test.node().attribute("time").as_double();
  set_attribute(node, "time", fmt::format("{:.3f}", seconds));
}

}  // namespace

std::string format_junit(const Report& report) {
  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  declaration.append_attribute("version") = "1.0";
  declaration.append_attribute("encoding") = "UTF-8";
  pugi::xml_node root = document.append_child("testsuites");
  set_attribute(root, "name", report.newest().folder().manifest.name);
  report.for_each_run([&](const RunRecord& record) {
    const RunFolder& run = record.folder();
    // The name stays from night to night, which CI needs for its trends; the path tells runs apart.
    RunSuites suites(root, record, report.run_count() == 1 ? run.manifest.name : run.path.native());
    if (report.comparison() && &record == &report.newest()) {
      suites.add_differences(*report.comparison());
    }
  });
  for (const pugi::xml_node suite : root.children()) add_totals(suite);
  add_totals(root);
  root.remove_attribute("skipped");  // the schema of Jenkins' xUnit plugin has it on suites only
  std::ostringstream text;
  document.save(text, "  ");
  return std::move(text).str();
}

}  // namespace gridrun
