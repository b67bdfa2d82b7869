#include "job/plan.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/text.hpp"
#include "job/case_reader.hpp"

namespace gridrun {
namespace {

// A sweep repeats its mistakes, so a job's later cases are not worth reading after this many.
constexpr std::size_t mistakes_per_job = 100;

std::string with_literal_brackets(std::string_view pattern) {
  std::string escaped;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '[') escaped += '\\';
    if (pattern[i] == '\\' && i + 1 < pattern.size()) escaped += pattern[i++];
    escaped += pattern[i];
  }
  return escaped;
}

// A job may be named as another's case is, "add[seed=1]", and records are matched by id.
void require_distinct_ids(const Plan& plan) {
  const auto has_bracket = [](const Job& job) { return job.name.find('[') != std::string::npos; };
  if (std::ranges::none_of(plan.file().jobs, has_bracket)) return;
  std::unordered_map<std::string, const Job*> owners;
  for (std::size_t index = 0; index < plan.size(); ++index) {
    const Job& job = plan.job(index);
    const auto [owner, is_new] = owners.emplace(plan.id(index), &job);
    if (is_new || owner->second->name == job.name) continue;
    const Node& culprit = *(has_bracket(job) ? job : *owner->second).node;
    const Node* const name = culprit.find("name");
    throw JobError(
        name ? *name : culprit,
        fmt::format("another job has a case with the id '{}' too", shortened(owner->first, 100)));
  }
}

// Adds the params that the ends and steps of a sweep's ranges read.
void read_range_params(const Node& sweep, Params& params) {
  for (const NodePtr& group : sweep.items) read_range_params(*group, params);
  for (const auto& [path, values] : sweep.entries) {
    if (path->text == "together") {
      read_range_params(*values, params);
      continue;
    }
    for (const Entry& bound : values->entries) {
      params.number(*bound.value, bound.key->text, IntegerRange::up_to_2_64);
    }
  }
}

}  // namespace

Plan::Plan(JobFile file) : file_(std::move(file)), inputs_(file_), params_read_(file_.jobs.size()) {
  for (std::uint32_t job = 0; job < file_.jobs.size(); ++job) {
    file_.mistakes.attempt([&] { list_cases(job); });
  }
  file_.mistakes.attempt([&] { require_distinct_ids(*this); });
}

void Plan::list_cases(std::uint32_t job) {
  const Job& listed = file_.jobs[job];
  const bool filtered = listed.sweep.apply(listed.node, 0)->find("where") != nullptr;
  const std::uint64_t size = listed.sweep.size();
  for (std::uint32_t variation = 0; variation < size; ++variation) {
    if (filtered) {
      const NodePtr node = listed.sweep.apply(listed.node, variation);
      Params params(node->find("params"), &params_read_[job]);
      const Node& where = *node->find("where");
      const bool is_flag = is_word(where, "true") || is_word(where, "false");
      if (!(is_flag ? is_word(where, "true") : params.number(where, "where").is_true())) continue;
    }
    cases_.push_back({job, variation});
  }
}

void Plan::keep_if(const std::function<bool(std::size_t index)>& wanted) {
  std::vector<CaseAddress> kept;
  for (std::size_t index = 0; index < size(); ++index) {
    if (wanted(index)) kept.push_back(cases_[index]);
  }
  narrowed_ |= kept.size() < size();
  cases_ = std::move(kept);
}

void Plan::select(std::span<const std::string> patterns) {
  // A file with mistakes may lack the job that a pattern means, and they matter more.
  if (patterns.empty() || file_.mistakes.count() > 0) return;
  std::vector<bool> selected(size());
  const auto mark = [&](const std::string& glob) {
    const auto matches = [&](const std::string& name) {
      return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
    };
    bool any = false;
    for (std::size_t index = 0; index < size(); ++index) {
      if (matches(job(index).name) || matches(id(index))) selected[index] = any = true;
    }
    return any;
  };
  // Ids hold brackets, so those are a set of characters only where nothing has them literally.
  for (const std::string& pattern : patterns) {
    if (mark(with_literal_brackets(pattern)) || mark(pattern)) continue;
    std::vector<std::string_view> names(file_.jobs.size());
    std::ranges::transform(file_.jobs, names.begin(), &Job::name);
    // --set takes its path out of the ids, which surprises.
    const std::size_t bracket = pattern.find('[');
    const auto named = std::ranges::find_if(cases_, [&](const CaseAddress& address) {
      return bracket != std::string::npos && names[address.job] == pattern.substr(0, bracket);
    });
    throw BadInput(fmt::format("--only '{}' selects no case{}", shortened(pattern, 100),
                               named == cases_.end() ? spelling_hint(pattern, names)
                                                     : fmt::format("; that job's first is '{}'",
                                                                   id(named - cases_.begin()))));
  }
  keep_if([&](std::size_t index) { return selected[index]; });
}

std::vector<std::string> Plan::jobs_without_cases() const {
  std::vector<std::string> names;
  for (std::uint32_t job = 0; job < file_.jobs.size() && size() > 0 && file_.mistakes.count() == 0;
       ++job) {
    if (!std::ranges::binary_search(cases_, job, {}, &CaseAddress::job)) {
      names.push_back(file_.jobs[job].name);
    }
  }
  return names;
}

Json Plan::selection() const {
  if (!narrowed_) return nullptr;
  nlohmann::json ranges;  // sorted keys, for look-ups among many jobs
  for (const auto& [job, variation] : cases_) {
    nlohmann::json& of_job = ranges[file_.jobs[job].name];
    if (!of_job.empty() && of_job.back()[1] == variation - 1) {
      of_job.back()[1] = variation;
    } else {
      of_job.push_back({variation, variation});
    }
  }
  return ranges;
}

void Plan::restore_selection(const Json& selection) {
  if (selection.is_null()) return;
  // From each range's last variation to its first.
  std::map<std::string, std::map<std::uint32_t, std::uint32_t>> ranges;
  for (const auto& [name, of_job] : selection.items()) {
    for (const Json& range : of_job) ranges[name][range.at(1)] = range.at(0);
  }
  keep_if([&](std::size_t index) {
    const auto& of_job = ranges[job(index).name];
    const auto range = of_job.lower_bound(cases_[index].variation);
    return range != of_job.end() && range->second <= cases_[index].variation;
  });
}

JobFile Plan::selected_file() const {
  JobFile selected = file_;
  if (!narrowed_) return selected;
  selected.jobs.clear();
  for (std::size_t index = 0; index < size(); ++index) {
    if (index == 0 || cases_[index].job != cases_[index - 1].job) {
      selected.jobs.push_back(job(index));
    }
  }
  return selected;
}

std::vector<std::size_t> Plan::all_indices() const {
  std::vector<std::size_t> indices(size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::string Plan::id(std::size_t index) const {
  return job(index).name + job(index).sweep.label(cases_[index].variation);
}

CaseName Plan::name(std::size_t index) const {
  return {id(index), job(index).name, job(index).sweep.values(cases_[index].variation)};
}

std::string Plan::folder_name(std::size_t index) const {
  constexpr std::size_t longest = 100;
  const std::string whole = id(index);
  std::string folder;
  for (const char c : to_lower(whole.substr(0, longest))) {
    const bool safe = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '_' ||
                      (!folder.empty() && (c == '-' || c == '.' || c == '='));
    if (safe || (!folder.empty() && folder.back() != '_')) folder += safe ? c : '_';
  }
  if (folder == whole) return folder;
  if (folder.ends_with('_')) folder.pop_back();
  return fmt::format("{}+{}", folder.empty() ? "case" : folder, index);
}

std::optional<Case> Plan::read(std::size_t index, Diagnostics& diagnostics, bool thorough) {
  std::optional<Case> spec;
  diagnostics.attempt([&] {
    const NodePtr node = job(index).sweep.apply(job(index).node, cases_[index].variation);
    Params params(node->find("params"), &params_read_[cases_[index].job]);
    CaseReader reader{*node, params, inputs_, diagnostics, thorough};
    spec = read_case(reader);
  });
  return spec;
}

Case Plan::resolve(std::size_t index) {
  Diagnostics diagnostics;
  std::optional<Case> spec = read(index, diagnostics, false);
  diagnostics.throw_if_any();
  return std::move(spec).value_or(Case());
}

void Plan::validate(std::span<const std::size_t> indices, const Visitor& visit) {
  Diagnostics diagnostics = file_.mistakes;
  std::vector<std::size_t> mistakes(file_.jobs.size());
  std::vector<bool> sound_jobs(file_.jobs.size());
  for (const std::size_t index : indices) {
    const std::uint32_t number = cases_[index].job;
    if (mistakes[number] >= mistakes_per_job) continue;
    const std::size_t before = diagnostics.count();
    // A mistake that the job's first case has too is not the sweep's doing.
    const bool first_of_job = index == 0 || cases_[index - 1].job != number;
    diagnostics.set_context(first_of_job ? "" : id(index));
    if (const std::optional<Case> spec = read(index, diagnostics, true)) {
      const Node* const arguments = job(index).node->find("args");
      diagnostics.attempt([&] {
        located(arguments ? *arguments : *job(index).node, [&] { visit(index, *spec); });
      });
    }
    mistakes[number] += diagnostics.count() - before;
    sound_jobs[number] = mistakes[number] == 0;
  }
  diagnostics.set_context("");
  if (indices.size() == size()) check_params_are_read(sound_jobs, diagnostics);
  diagnostics.throw_if_any();
  if (size() == 0) {
    throw BadInput(fmt::format("{}: 'where' leaves no case to run", file_.path.native()));
  }
}

// Only jobs whose cases were all read can tell.
void Plan::check_params_are_read(const std::vector<bool>& sound_jobs,
                                 Diagnostics& diagnostics) const {
  const auto report = [&](const JobPath& path, std::string_view verb, const NameSet& read) {
    const std::vector<std::string_view> names(read.begin(), read.end());
    diagnostics.add(
        JobError(path.position(), fmt::format("{} is {}, but nothing reads it{}", path.text(), verb,
                                              spelling_hint(path.param(), names))));
  };
  for (std::size_t job = 0; job < file_.jobs.size(); ++job) {
    for (const JobPath* const path : file_.jobs[job].sweep.paths()) {
      if (sound_jobs[job] && !path->param().empty() && !params_read_[job].contains(path->param())) {
        report(*path, "swept", params_read_[job]);
      }
    }
  }
  if (diagnostics.count() > 0) return;
  for (const auto& [path, only_job] : file_.set_params) {
    NameSet read;
    bool some_job_is_left_out = false;
    for (std::size_t job = 0; job < file_.jobs.size(); ++job) {
      if (only_job && only_job != file_.jobs[job].name) continue;
      some_job_is_left_out |= narrowed_ && !sound_jobs[job];
      read.insert(params_read_[job].begin(), params_read_[job].end());
      const Node& node = *file_.jobs[job].node;
      if (const Node* const sweep = node.find("sweep")) {
        Params params(node.find("params"), &read);
        read_range_params(*sweep, params);
      }
    }
    if (!read.contains(path.param()) && !some_job_is_left_out) report(path, "set", read);
  }
}

}  // namespace gridrun
