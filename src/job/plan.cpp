#include "job/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/invariant.hpp"
#include "base/text.hpp"
#include "job/case_reader.hpp"

namespace gridrun {
namespace {

// A sweep repeats its mistakes, so a job's later cases are not worth reading after this many.
constexpr std::size_t mistakes_per_job = 100;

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

// A point with a launch shape that no GPU takes is skipped, but a job with only such points is
// wrong.
class LaunchObstacles {
 public:
  void add(std::uint32_t job, const std::string& obstacle) {
    const auto first = obstacles_.try_emplace(job, obstacle).first;
    if (obstacle.empty()) first->second.clear();
  }

  void report(const JobFile& file, Diagnostics& diagnostics) const {
    for (const auto& [job, obstacle] : obstacles_) {
      const Node& place = *file.jobs[job].node->find("tune");
      if (!obstacle.empty())
        diagnostics.add(JobError(place, "no point can be launched: " + obstacle));
    }
  }

 private:
  std::map<std::uint32_t, std::string> obstacles_;  // by job; empty once a point has none
};

}  // namespace

Plan::Plan(JobFile file) : file_(std::move(file)), inputs_(file_), params_read_(file_.jobs.size()) {
  for (std::uint32_t job = 0; job < file_.jobs.size(); ++job) {
    file_.mistakes.attempt([&] { file_.jobs[job].tuning ? list_searches(job) : list_cases(job); });
  }
  number_searches();
  file_.mistakes.attempt([&] { require_distinct_ids(*this); });
}

bool Plan::passes_where(const Address& address, NameSet* params_read) const {
  const Job& listed = file_.jobs[address.job];
  const NodePtr node = listed.sweep.apply(listed.node, address.variation);
  Params params(node->find("params"), params_read);
  const Node& where = *node->find("where");
  if (is_word(where, "true") || is_word(where, "false")) return is_word(where, "true");
  return params.number(where, "where").is_true();
}

void Plan::list_cases(std::uint32_t job) {
  const bool filtered = file_.jobs[job].has_where();
  const std::uint64_t size = file_.jobs[job].sweep.size();
  for (std::uint32_t variation = 0; variation < size; ++variation) {
    if (!filtered || passes_where({job, variation}, &params_read_[job]))
      cases_.push_back({job, variation});
  }
}

Plan::Address Plan::address(std::size_t index) const {
  if (index < size()) return {cases_[index].job, cases_[index].variation};
  GRIDRUN_INVARIANT(has(index));
  const std::size_t search = unit_of(index) - size();
  return {searches_[search].job,
          tuning(search).variation(searches_[search].number, index - search_ranges_[search].first)};
}

NodePtr Plan::node(std::size_t index) const {
  return job(index).sweep.apply(job(index).node, address(index).variation);
}

std::string Plan::id(std::size_t index) const {
  return job(index).name + job(index).sweep.label(address(index).variation);
}

CaseName Plan::name(std::size_t index) const {
  return {id(index), job(index).name, job(index).sweep.values(address(index).variation)};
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

// Without the params, which count only where they are read.
std::string Plan::work_key_of(std::size_t index) const {
  const auto changes_work = [](const JobPath& path) {
    return path.parts().front()->text != "params" && !changes_only_code(path);
  };
  return fmt::format("{}{}", unit_of(index),
                     job(index).sweep.label(address(index).variation, changes_work));
}

std::optional<Case> Plan::read(std::size_t index, Diagnostics& diagnostics, bool thorough) {
  std::optional<Case> spec;
  diagnostics.attempt([&] {
    const NodePtr tree = node(index);
    Params params(tree->find("params"), &params_read_[address(index).job]);
    CaseReader reader{*tree, params, inputs_, diagnostics, thorough};
    std::string params_of_work;
    if (index >= size() || tree->find("baseline")) {
      reader.spec.work_key = work_key_of(index);
      params.trace = &params_of_work;
    }
    spec = read_case(reader);
    // A built-in sums in another order when it is given a launch shape.
    if (spec && !spec->work_key.empty()) {
      spec->work_key += params_of_work + (spec->program.launch ? " launch" : "");
    }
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
  LaunchObstacles launches;
  for (const std::size_t index : indices) {
    const std::uint32_t number = address(index).job;
    if (mistakes[number] >= mistakes_per_job) continue;
    const std::size_t before = diagnostics.count();
    // A mistake that the job's first case has too is not the sweep's doing.
    const bool first_of_job = index < size() ? index == 0 || cases_[index - 1].job != number
                                             : mistakes[number] == 0 && !sound_jobs[number];
    diagnostics.set_context(first_of_job ? "" : id(index));
    if (const std::optional<Case> spec = read(index, diagnostics, true)) {
      if (spec->is_tuned) launches.add(number, spec->cannot_launch);
      const Node* const arguments = job(index).node->find("args");
      diagnostics.attempt([&] {
        located(arguments ? *arguments : *job(index).node, [&] { visit(index, *spec); });
      });
    }
    mistakes[number] += diagnostics.count() - before;
    sound_jobs[number] = mistakes[number] == 0;
  }
  diagnostics.set_context("");
  if (indices.size() == indices_to_validate_.size()) {
    check_params_are_read(sound_jobs, diagnostics);
    if (!narrowed_) launches.report(file_, diagnostics);
  }
  diagnostics.throw_if_any();
  if (units() == 0) {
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
