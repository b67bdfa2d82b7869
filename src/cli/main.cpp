#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "base/error.hpp"
#include "base/stop_signal.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/command.hpp"
#include "run/node_watcher.hpp"
#include "run/sanitizer.hpp"
#include "run/worker.hpp"

namespace gridrun {
namespace {

std::vector<Subcommand> subcommands() {
  return {
      run_command(),      resume_command(),    init_command(),    check_command(),
      generate_command(), reproduce_command(), submit_command(),  work_command(),
      status_command(),   list_command(),      cancel_command(),  compare_command(),
      report_command(),   health_command(),    devices_command(), clean_command(),
      ops_command(),      keys_command(),
  };
}

std::string format_overview() {
  std::string text =
      "gridrun runs YAML jobs on a GPU and verifies them on the CPU.\n\nusage: gridrun COMMAND "
      "[OPTIONS]\n\n";
  for (const Subcommand& subcommand : subcommands()) {
    text += fmt::format("  {:<24}{}\n", fmt::format("{} {}", subcommand.name, subcommand.operands),
                        subcommand.summary);
  }
  return text +
         "\n'gridrun COMMAND --help' lists a command's options, and 'gridrun --version' prints the "
         "version.\n";
}

// The processes that gridrun starts for itself.
bool run_internal(const std::vector<std::string>& arguments) {
  const std::string& name = arguments[1];
  if (name == "worker" && arguments.size() == 4) {
    run_worker(std::stoi(arguments[2]), access_for(parse_device_choice(arguments[3])));
  }
  if (name == "watch-node" && arguments.size() == 4) {
    watch_node(std::stoi(arguments[2]), arguments[3] == "all");
  }
  if (name == "with-parent" && arguments.size() > 4) {
    run_until_parent_dies({arguments.begin() + 2, arguments.end()});
  }
  if (name != "launch-once" || arguments.size() != 5) return false;
  launch_once(arguments[2], std::stoul(arguments[3]), std::stoi(arguments[4]));
  return true;
}

int dispatch(std::vector<std::string> arguments, bool wants_json) {
  if (arguments.size() > 2 && arguments[1] == "--json") std::swap(arguments[1], arguments[2]);
  if (arguments.size() > 2 && arguments[1] == "help") {
    arguments = {arguments[0], arguments[2], "--help"};
  }
  if (arguments.size() < 2) throw BadInput("no command given\n\n" + format_overview());
  const std::string& name = arguments[1];
  if (name == "--help" || name == "-h" || name == "help") {
    print(format_overview());
    return exit_ok;
  }
  if (name == "--version") {
    wants_json ? print_json({{"version", gridrun_version},
                             {"commit", gridrun_commit},
                             {"cuda", GRIDRUN_WITH_GPU != 0}})
               : print(fmt::format("gridrun {} ({}{})\n", gridrun_version, gridrun_commit,
                                   GRIDRUN_WITH_GPU != 0 ? "" : ", CPU only"));
    return exit_ok;
  }
  if (run_internal(arguments)) return exit_ok;

  std::vector<std::string_view> names;
  for (const Subcommand& subcommand : subcommands()) {
    names.push_back(subcommand.name);
    if (subcommand.name != name) continue;
    const Invocation invocation = parse_invocation(subcommand, arguments);
    if (!invocation.has("help")) return subcommand.run(invocation);
    print(format_help(subcommand));
    return exit_ok;
  }
  const bool is_job_file = name.ends_with(".yaml") || name.ends_with(".yml");
  throw BadInput(fmt::format(
      "unknown command '{}'{}", shortened(name, 60),
      is_job_file ? "; to run it: gridrun run " + shell_quoted(name) : spelling_hint(name, names)));
}

int run_program(const std::vector<std::string>& arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  const bool wants_json = std::find(arguments.begin(), dashes, "--json") != dashes;
  const auto fail = [&](const std::string& message, int code) {
    print_problem(message);
    if (is_slurm_hook(arguments)) code = exit_ok;
    if (wants_json) print_json({{"error", message}, {"exit_code", code}});
    return code;
  };
  try {
    const int code = dispatch(arguments, wants_json);
    // A reader that has had enough, as `head` does, is no failure.
    if ((std::fflush(stdout) == 0 && std::ferror(stdout) == 0) || errno == EPIPE) return code;
    print_problem(errno_message("cannot write", "standard output"));
    return exit_machine_failed;
  } catch (const BadInput& error) {
    return fail(error.what(), exit_bad_input);
  } catch (const Json::exception& error) {
    return fail(fmt::format("a record is damaged: {}", error.what()), exit_bad_input);
  } catch (const std::bad_alloc&) {
    return fail("out of memory", exit_machine_failed);
  } catch (const std::exception& error) {
    return fail(error.what(), stop_signal() != 0 ? 128 + stop_signal() : exit_machine_failed);
  }
}

}  // namespace
}  // namespace gridrun

// NOLINTNEXTLINE(bugprone-exception-escape): only if an error cannot even be reported
int main(int argc, char** argv) {
  // Failed writes are reported with their path and cause, not by a signal.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);  // if it came ignored, no child's exit code could be read
  // A closed standard stream would give its number to the first file opened.
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR);
  }
  gridrun::enable_killing_with_parent();
  return gridrun::run_program({argv, argv + argc});
}
