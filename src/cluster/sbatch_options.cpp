#include "cluster/sbatch_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cluster/slurm.hpp"
#include "job/fields.hpp"

namespace gridrun {
namespace {

// Each is the letter, a space and the long name.
constexpr auto short_with_value =
    words("a array", "A account", "b begin", "B extra-node-info", "c cpus-per-task", "C constraint",
          "d dependency", "D chdir", "e error", "F nodefile", "G gpus", "i input", "J job-name",
          "L licenses", "m distribution", "M clusters", "n ntasks", "N nodes", "o output",
          "p partition", "q qos", "S core-spec", "t time", "w nodelist", "x exclude");
constexpr auto short_flags = words("h help", "H hold", "k no-kill", "O overcommit", "Q quiet",
                                   "s oversubscribe", "v verbose", "V version", "W wait");
constexpr auto long_with_value = words("comment", "deadline", "export", "gres", "mem",
                                       "mem-per-cpu", "mem-per-gpu", "reservation", "signal");

std::string long_name_of(char letter, std::span<const std::string_view> table) {
  const auto found = std::ranges::find(table, letter, [](std::string_view row) { return row[0]; });
  return found == table.end() ? "" : std::string(found->substr(2));
}

bool needs_value(std::string_view name) {
  return std::ranges::count(long_with_value, name) > 0 ||
         std::ranges::any_of(short_with_value, [&](auto row) { return row.substr(2) == name; });
}

// Options of one family ask for the same thing in different ways.
std::string_view family_of(const SlurmOption& option) {
  const std::string& name = option.name;
  if (name == "mem-per-cpu" || name == "mem-per-gpu") return "mem";
  if (name == "cpus-per-gpu") return "cpus-per-task";
  const auto names = [&](const char* resource) {
    return option.value.value_or("").find(resource) != std::string::npos;
  };
  if (name == "tres-per-task" && names("gpu")) return "gpus";
  if (name == "no-requeue") return "requeue";
  if (name == "gpus" || name.starts_with("gpus-per-")) return "gpus";
  if (name == "gres" && names("gpu")) return "gpus";
  return name;
}

// One word that starts with a dash: "--time=5", "-pgpu", "-Hk".
std::vector<SlurmOption> options_in_word(const std::string& word) {
  if (word.starts_with("--")) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos) return {{word.substr(2), std::nullopt}};
    return {{word.substr(2, equals - 2), word.substr(equals + 1)}};
  }
  std::vector<SlurmOption> options;
  for (std::size_t at = 1; at < word.size(); ++at) {
    if (const std::string name = long_name_of(word[at], short_with_value); !name.empty()) {
      options.push_back({name, std::nullopt});
      if (at + 1 < word.size()) options.back().value = word.substr(at + 1);
      break;
    }
    options.push_back({long_name_of(word[at], short_flags), std::nullopt});
    if (options.back().name.empty()) {
      throw BadInput(fmt::format("sbatch has no option '-{}'", word[at]));
    }
  }
  return options;
}

}  // namespace

SbatchOptions::SbatchOptions(const std::vector<SlurmOption>& options) {
  for (const SlurmOption& option : options) set(option);
}

SbatchOptions SbatchOptions::parse(std::span<const std::string> typed) {
  std::vector<SlurmOption> options;
  for (const std::string& word : typed) {
    if (word.starts_with('-') && word != "-" && word != "--") {
      std::ranges::move(options_in_word(word), std::back_inserter(options));
    } else if (!options.empty() && !options.back().value) {
      options.back().value = word;
    } else {
      throw BadInput(fmt::format("'{}' after -- is not an option for sbatch, nor the value of one",
                                 shortened(word, 60)));
    }
  }
  return SbatchOptions(options);
}

void SbatchOptions::set(const SlurmOption& option) {
  // sbatch would take the next option for its value.
  if (!option.value && needs_value(option.name)) {
    throw BadInput(fmt::format("sbatch's --{} needs a value", option.name));
  }
  remove(option.name);
  options_.push_back(option);
}

void SbatchOptions::override_with(const SbatchOptions& later) {
  std::erase_if(options_, [&](const SlurmOption& earlier) {
    return std::ranges::count(later.options_, family_of(earlier), family_of) > 0;
  });
  if (later.value("tres-per-task").find("cpu") != std::string::npos) remove("cpus-per-task");
  // A list of resources that has no GPU adds to the request for one.
  const std::string gpus = value("gres").find("gpu") == std::string::npos ? "" : value("gres");
  for (const SlurmOption& option : later.options_) set(option);
  if (!gpus.empty() && later.has("gres")) set({"gres", gpus + "," + later.value("gres")});
}

void SbatchOptions::ask_for_gpus(unsigned count) {
  std::string type;
  std::string others;
  const std::string resources = value("gres");
  for (const std::string_view entry : split(resources, ',')) {
    const std::vector<std::string_view> parts = split(entry, ':');
    if (parts[0] != "gpu" && !entry.empty()) others += fmt::format(",{}", entry);
    if (parts[0] == "gpu" && parts.size() > 1 && !whole_number(parts[1]))
      type = fmt::format("{}:", parts[1]);
  }
  std::erase_if(options_, [](const SlurmOption& option) { return family_of(option) == "gpus"; });
  set({"gres", fmt::format("gpu:{}{}{}", type, count, others)});
}

void SbatchOptions::remove(std::string_view name) {
  std::erase_if(options_, [&](const SlurmOption& option) { return option.name == name; });
}

bool SbatchOptions::has(std::string_view name) const {
  return std::ranges::count(options_, name, &SlurmOption::name) > 0;
}

std::string SbatchOptions::value(std::string_view name) const {
  const auto found = std::ranges::find(options_, name, &SlurmOption::name);
  return found == options_.end() ? "" : found->value.value_or("");
}

SbatchOptions SbatchOptions::only(std::span<const std::string_view> names) const {
  SbatchOptions chosen = *this;
  std::erase_if(chosen.options_, [&](const SlurmOption& option) {
    return std::ranges::count(names, option.name) == 0;
  });
  return chosen;
}

std::vector<std::string> SbatchOptions::arguments() const {
  std::vector<std::string> all;
  all.reserve(options_.size());
  for (const auto& [name, text] : options_) all.push_back("--" + name + (text ? "=" + *text : ""));
  return all;
}

void SbatchOptions::require_none_reserved(bool is_fleet) const {
  const auto refuse = [&](std::string_view name, std::string_view why) {
    if (has(name)) throw BadInput(fmt::format("sbatch's --{} cannot be used: {}", name, why));
  };
  refuse("wrap", "gridrun writes the script");
  refuse("wait", "its exit code is no verdict; give gridrun its own --wait, before the --");
  for (const std::string_view name : {"test-only", "quiet", "help", "usage", "version"}) {
    refuse(name, "gridrun needs the job's id; --dry-run shows what it would submit");
  }
  const std::string array = value("array");
  if (!array.starts_with('%') || !whole_number(array.substr(1))) {
    refuse("array",
           "--shards sizes the array; only a limit on running tasks, such as %4, is taken");
  }
  if (!is_fleet) return;
  for (const std::string_view name : {"array", "nodelist", "nodefile", "nodes"}) {
    refuse(name, "gridrun's --nodes gives each node a job of its own");
  }
}

}  // namespace gridrun
