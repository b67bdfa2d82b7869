// Expands a job file into its cases.
#pragma once

#include <functional>
#include <set>

#include "case/case.hpp"
#include "job/job_inputs.hpp"
#include "job/params.hpp"
#include "tune/search_space.hpp"

namespace gridrun {

// The cases and searches of a job file that `where` and --only select, in order. It holds a few
// bytes for each and works out the rest on demand. Only resolve() and validate() read input files.
class Plan : public CaseList {
 public:
  explicit Plan(JobFile file);

  // Keeps the cases whose id, or whose job's name, matches a pattern; with no pattern, all.
  // Throws BadInput for a pattern that matches none.
  void select(std::span<const std::string> patterns);
  // Those of which `where` keeps nothing, while others have cases. Ask before select().
  [[nodiscard]] std::vector<std::string> jobs_without_cases() const;
  // Leaves each search only these of its points, and the budget to try them all.
  void keep_points(const std::set<std::size_t>& indices);
  // What was kept, as {job: [[first, last], ...]}; null if that is everything. The numbers are a
  // job's variations, or its points counted through all its searches.
  [[nodiscard]] Json selection() const;
  void restore_selection(const Json& selection);
  // The file without the jobs that select() left out whole.
  [[nodiscard]] JobFile selected_file() const;

  [[nodiscard]] const JobFile& file() const { return file_; }
  JobInputs& inputs() { return inputs_; }
  [[nodiscard]] std::size_t size() const override { return cases_.size(); }

  [[nodiscard]] const Job& job(std::size_t index) const { return file_.jobs[address(index).job]; }
  // The job's tree with the case's swept values.
  [[nodiscard]] NodePtr node(std::size_t index) const;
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
  // Every plain case, and a sample of each search's points: all of them, if they are few.
  const std::vector<std::size_t>& indices_to_validate();

  // `search` is a place in searches(), here and below.
  [[nodiscard]] std::span<const SearchRange> searches() const override { return search_ranges_; }
  [[nodiscard]] const Tuning& tuning(std::size_t search) const;
  // It refers to this plan.
  [[nodiscard]] SearchSpace space(std::size_t search) const;
  [[nodiscard]] std::uint64_t seed(std::size_t search) const;
  // How many of its points may be tried. Ask after indices_to_validate().
  [[nodiscard]] std::uint64_t most_cases(std::size_t search) const;

 private:
  struct CaseAddress {
    std::uint32_t job;
    std::uint32_t variation;
  };

  struct Address {
    std::uint32_t job;
    std::uint64_t variation;
  };
  struct PlannedSearch {
    std::uint32_t job = 0;
    std::uint64_t number = 0;                  // among its job's
    std::optional<std::vector<Point>> listed;  // if only some points were kept
    std::optional<std::uint64_t> allowed;      // how many points it has, if that is known
  };
  using PointFilter = std::function<std::optional<std::vector<Point>>(std::size_t search)>;

  [[nodiscard]] Address address(std::size_t index) const;
  [[nodiscard]] std::vector<bool> jobs_in_use() const;
  [[nodiscard]] bool passes_where(const Address& address, NameSet* params_read) const;
  [[nodiscard]] std::string work_key_of(std::size_t index) const;
  void list_cases(std::uint32_t job);
  void keep_if(const std::function<bool(std::size_t index)>& wanted);
  [[noreturn]] void throw_selects_nothing(const std::string& pattern) const;

  void list_searches(std::uint32_t job);
  void number_searches();
  [[nodiscard]] SearchSpace space_of(const PlannedSearch& search, NameSet* params_read) const;
  // `kept` gives a search's sorted points, or nothing to leave it as it is.
  void narrow_searches(const PointFilter& kept);
  [[nodiscard]] std::vector<Point> points_matching(std::size_t search,
                                                   const std::string& glob) const;
  std::optional<Case> read(std::size_t index, Diagnostics& diagnostics, bool thorough);
  void check_params_are_read(const std::vector<bool>& sound_jobs, Diagnostics& diagnostics) const;

  JobFile file_;
  JobInputs inputs_;
  std::vector<CaseAddress> cases_;
  std::vector<PlannedSearch> searches_;
  std::vector<SearchRange> search_ranges_;  // one for each of those
  std::vector<std::size_t> indices_to_validate_;
  bool narrowed_ = false;
  std::vector<NameSet> params_read_;  // for each job
};

}  // namespace gridrun
