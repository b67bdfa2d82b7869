// What every command shares: its options, its exit codes and its output.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "record/run_verdict.hpp"

namespace gridrun {

// Scripts depend on these. A signal gives 128 + its number.
enum ExitCode : std::uint8_t {
  exit_ok = 0,
  exit_case_failed = 1,
  exit_bad_input = 2,
  exit_machine_failed = 3,
  exit_slower = 4,
  exit_still_running = 5,
};

ExitCode exit_code_of(RunVerdict verdict);

struct Option {
  std::string_view name;
  std::string_view value;  // its placeholder in the help; empty for a flag
  std::string_view help;
  bool repeatable = false;
};

// A command line, already checked against its subcommand.
struct Invocation {
  std::vector<std::string> command_line;
  std::vector<std::string> operands;
  std::vector<std::string> passed_through;  // after `--`, for a subcommand that takes them
  std::map<std::string, std::vector<std::string>, std::less<>> options;

  [[nodiscard]] bool has(std::string_view name) const { return options.contains(name); }
  [[nodiscard]] std::vector<std::string> values(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] bool wants_json() const { return has("json"); }
};

// A row of the table of commands. All take --json and --help.
struct Subcommand {
  std::string_view name;
  // "FILE", "BASELINE RUN"; a last one that ends in "..." may repeat, and "[DIR]" may be left out.
  std::string_view operands;
  std::string_view summary;
  std::vector<Option> options;
  int (*run)(const Invocation&) = nullptr;
  std::string_view after_dashes;  // what `--` introduces, if anything
};

// `arguments` start with the program and the subcommand. Throws BadInput.
Invocation parse_invocation(const Subcommand& subcommand,
                            const std::vector<std::string>& arguments);
std::string format_help(const Subcommand& subcommand);

// To standard output.
void print(std::string_view text);
void print_json(const Json& document);
// Prints `document` with one more field, a list whose items `for_each_item` gives as text, one by
// one, since there may be a million.
using PrintItem = std::function<void(std::string_view)>;
void print_json_with_list(const Json& document, std::string_view key,
                          const std::function<void(const PrintItem&)>& for_each_item);
// To standard error, as "gridrun: ...".
void print_problem(std::string_view text);

// Whether Slurm would drain the node for any exit code but 0, which an error must not cause.
bool is_slurm_hook(std::span<const std::string> arguments);

Subcommand run_command();
Subcommand resume_command();
Subcommand check_command();
Subcommand init_command();
Subcommand generate_command();
Subcommand reproduce_command();
Subcommand submit_command();
Subcommand work_command();
Subcommand status_command();
Subcommand list_command();
Subcommand cancel_command();
Subcommand compare_command();
Subcommand report_command();
Subcommand health_command();
Subcommand devices_command();
Subcommand clean_command();
Subcommand ops_command();
Subcommand keys_command();

}  // namespace gridrun
