// The options that a user gives for sbatch, and how they combine with gridrun's.
#pragma once

#include "job/job_file.hpp"

namespace gridrun {

// Options for sbatch, each at most once, under their long names.
class SbatchOptions {
 public:
  SbatchOptions() = default;
  explicit SbatchOptions(const std::vector<SlurmOption>& options);
  // As typed for sbatch: "-p gpu --time=10 --mem 4G". Throws BadInput.
  static SbatchOptions parse(std::span<const std::string> typed);

  void set(const SlurmOption& option);
  // Also drops what `later` asks for in another way: Slurm refuses --mem beside --mem-per-cpu.
  void override_with(const SbatchOptions& later);
  // Replaces any number of GPUs that is asked for, and keeps their type.
  void ask_for_gpus(unsigned count);
  void remove(std::string_view name);

  [[nodiscard]] bool has(std::string_view name) const;
  // Empty for a flag, or an option that is not there.
  [[nodiscard]] std::string value(std::string_view name) const;
  [[nodiscard]] SbatchOptions only(std::span<const std::string_view> names) const;
  // "--name=value", one word each.
  [[nodiscard]] std::vector<std::string> arguments() const;

  // Throws BadInput for an option that would break how gridrun runs its jobs.
  void require_none_reserved(bool is_fleet) const;

 private:
  std::vector<SlurmOption> options_;
};

}  // namespace gridrun
