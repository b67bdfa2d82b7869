// Expands a job file into its cases.
#pragma once

#include <functional>

#include "case/case.hpp"
#include "job/job_inputs.hpp"
#include "job/params.hpp"

namespace gridrun {

// The cases of a job file that `where` and --only select, in order. It holds a few bytes for each
// and works out the rest on demand. Only resolve() and validate() read input files.
class Plan : public CaseList {
 public:
  explicit Plan(JobFile file);

  // Keeps the cases whose id, or whose job's name, matches a pattern; with no pattern, all.
  // Throws BadInput for a pattern that matches none.
  void select(std::span<const std::string> patterns);
  // Those of which `where` keeps nothing, while others have cases. Ask before select().
  [[nodiscard]] std::vector<std::string> jobs_without_cases() const;
  // What select() kept, as {job: [[first variation, last], ...]}; null if that is everything.
  [[nodiscard]] Json selection() const;
  void restore_selection(const Json& selection);
  // The file without the jobs that select() left out whole.
  [[nodiscard]] JobFile selected_file() const;

  [[nodiscard]] const JobFile& file() const { return file_; }
  JobInputs& inputs() { return inputs_; }
  [[nodiscard]] std::size_t size() const override { return cases_.size(); }

  [[nodiscard]] const Job& job(std::size_t index) const { return file_.jobs[cases_[index].job]; }
  [[nodiscard]] std::string id(std::size_t index) const override;
  [[nodiscard]] CaseName name(std::size_t index) const override;
  // A name that is safe in any file system, and that no other case has.
  [[nodiscard]] std::string folder_name(std::size_t index) const;

  // Throws BadInput.
  Case resolve(std::size_t index);

  // Resolves the cases and shows each good one to `visit`. Then it throws one BadInput with all
  // the mistakes, if there are any.
  using Visitor = std::function<void(std::size_t index, const Case& spec)>;
  void validate(std::span<const std::size_t> indices, const Visitor& visit);
  [[nodiscard]] std::vector<std::size_t> all_indices() const;

 private:
  struct CaseAddress {
    std::uint32_t job;
    std::uint32_t variation;
  };

  void list_cases(std::uint32_t job);
  void keep_if(const std::function<bool(std::size_t index)>& wanted);
  std::optional<Case> read(std::size_t index, Diagnostics& diagnostics, bool thorough);
  void check_params_are_read(const std::vector<bool>& sound_jobs, Diagnostics& diagnostics) const;

  JobFile file_;
  JobInputs inputs_;
  std::vector<CaseAddress> cases_;
  bool narrowed_ = false;
  std::vector<NameSet> params_read_;  // for each job
};

}  // namespace gridrun
