#include "job/job_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/params.hpp"
#include "job/yaml.hpp"

namespace gridrun {
namespace {

// Links are not followed, since a virtual environment is known by the path of its link.
std::string program_beside(const Path& job_file, const std::string& program) {
  if (program.find('/') == std::string::npos) return program;
  return std::filesystem::absolute(job_file).parent_path() / program;
}

// A frozen file spells out the defaults in each job, so it may outgrow the limits that its
// original kept. It is known by its first line.
constexpr std::string_view frozen_heading = "# Frozen by gridrun";
constexpr std::uint64_t frozen_growth = 32;

std::vector<SlurmOption> read_slurm(const Node& map) {
  std::vector<SlurmOption> options;
  for (const auto& [key, value] : as_map(map, "slurm").entries) {
    std::string name = key->text.starts_with("--") ? key->text.substr(2) : key->text;
    std::ranges::replace(name, '_', '-');
    if (name.size() < 2 || name[0] == '-' ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string::npos) {
      throw JobError(
          *key,
          fmt::format("'{}' is not one of sbatch's long options, such as partition", key->text));
    }
    if (is_word(*value, "false")) continue;
    const bool is_flag = value->is_null() || is_word(*value, "true");
    options.push_back({name, is_flag ? std::nullopt : std::optional(as_text(*value, name))});
  }
  return options;
}

NodeNeeds read_node_needs(const Node& map, Diagnostics& diagnostics) {
  check_keys(map, "node", keys_of(Section::node), diagnostics);
  NodeNeeds needs;
  if (const Node* const gpus = map.find("gpus")) {
    needs.gpus = Params(nullptr, nullptr).whole(*gpus, "gpus", 1);
  }
  if (const Node* const model = map.find("model")) needs.model = as_text(*model, "model");
  return needs;
}

FrozenPaths read_frozen(const Node& map) {
  FrozenPaths paths;
  for (const auto& [key, value] : as_map(map, "frozen").entries) {
    const Node* const path = value->find("path");
    const Node* const digest = value->find("digest");
    paths[key->text] = path && digest
                           ? FrozenPath{as_text(*path, "path"), as_text(*digest, "digest")}
                           : FrozenPath{as_text(*value, "a frozen file's path")};
  }
  return paths;
}

void read_setting(const Entry& entry, JobFile& file) {
  const std::string& key = entry.key->text;
  const Node& value = *entry.value;
  if (key == "version" && Params(nullptr, nullptr).whole(value, "version") != 1) {
    throw JobError(
        value, "this gridrun reads version 1 of the job file; a later one needs a newer gridrun");
  }
  if (key == "name") file.name = as_text(value, "name");
  if (key == "device") {
    file.device = located(value, [&] { return parse_device_choice(as_text(value, "device")); });
  }
  if (key == "python") file.python = program_beside(file.path, as_text(value, "python"));
  if (key == "slurm") file.slurm = read_slurm(value);
  if (key == "node") file.node = read_node_needs(value, file.mistakes);
  if (key == "frozen") file.frozen = read_frozen(value);
  if (std::ranges::count(keys_of(Section::top), key) > 0 || key.starts_with("x-")) return;
  const bool of_job = std::ranges::count(keys_of(Section::job), key) > 0;
  throw JobError(*entry.key,
                 fmt::format("unknown key '{}' at the top level{}", shortened(key, 60),
                             of_job ? "; it belongs in a job under 'jobs', or in 'defaults'"
                                    : spelling_hint(key, keys_of(Section::top))));
}

std::string default_name(const Node& job) {
  if (const Node* const command = job.find("command")) {
    const std::string name =
        Path((command->items.empty() ? *command : *command->items[0]).text).filename();
    return name.empty() ? "command" : as_utf8(name);
  }
  if (const Node* const program = job.find("program")) {
    const Node* const file = program->find("file");
    const std::string name = file ? Path(file->text).stem() : "";
    return name.empty() ? "program" : as_utf8(name);
  }
  const Node* const kernel = job.find("kernel");
  const Node* const name = kernel ? kernel->find("name") : job.find("op");
  if (!name || name->text.empty()) return "job";
  return kernel ? name->text : to_lower(name->text);
}

// Unnamed jobs take their op's name, numbered when it repeats: add-1, add-2.
std::vector<std::string> name_jobs(const std::vector<NodePtr>& jobs, Diagnostics& diagnostics) {
  std::vector<std::string> names(jobs.size());
  NameSet taken;
  std::map<std::string, std::size_t> wanted;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const Node* const name = jobs[i]->find("name");
    if (!name) ++wanted[default_name(*jobs[i])];
    diagnostics.attempt([&] {
      if (!name) return;
      names[i] = as_text(*name, "name");
      require_utf8(*name, "name");
      if (taken.insert(names[i]).second) return;
      throw JobError(*name, fmt::format("another job is named '{}' too", shortened(names[i], 60)));
    });
  }
  std::map<std::string, std::size_t> numbers;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!names[i].empty()) continue;
    const std::string stem = default_name(*jobs[i]);
    if (wanted[stem] == 1) names[i] = stem;
    while (names[i].empty() || !taken.insert(names[i]).second) {
      names[i] = fmt::format("{}-{}", stem, ++numbers[stem]);
    }
  }
  return names;
}

// [JOB:]PATH=VALUE. A job's name may hold ':' and '=', so names are tried before the text is cut.
void apply_override(const std::string& option, const std::vector<std::string>& names,
                    std::vector<NodePtr>& jobs, JobFile& file) {
  const Position place{
      std::make_shared<SourceText>(SourceText{"--set " + shortened(option, 60), option})};
  std::optional<std::string> job;
  for (const std::string& name : names) {
    if (option.starts_with(name + ":") && name.size() > job.value_or("").size()) job = name;
  }
  const std::size_t start = job ? job->size() + 1 : 0;
  const std::size_t equals = option.find('=', start);
  if (equals == std::string::npos) throw JobError(place, "expected PATH=VALUE or JOB:PATH=VALUE");
  if (const std::size_t colon = option.find(':', start); colon < equals) {
    const std::vector<std::string_view> known(names.begin(), names.end());
    throw JobError(place, fmt::format("there is no job '{}'{}", option.substr(0, colon),
                                      spelling_hint(option.substr(0, colon), known)));
  }
  const JobPath path(*make_scalar(option.substr(start, equals - start),
                                  {place.source, 0, static_cast<int>(start)}));
  const std::string text = option.substr(equals + 1);
  const NodePtr value = with_lowercase_keys(
      read_yaml({"--set " + shortened(option.substr(0, equals), 60), text}, file.mistakes),
      path.param().empty() ? path.parts().back()->text : "", file.mistakes);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!job || *job == names[i]) jobs[i] = with_override(jobs[i], path, value);
  }
  if (!path.param().empty()) file.set_params.push_back({path, job});
}

std::uint64_t count_nodes(const Node& node) {
  std::uint64_t count = 1;
  for (const NodePtr& item : node.items) count += count_nodes(*item);
  for (const Entry& entry : node.entries) count += 1 + count_nodes(*entry.value);
  return count;
}

std::optional<Job> read_job(const std::string& name, const NodePtr& node,
                            Diagnostics& diagnostics) {
  std::optional<Job> job;
  const bool is_sound = diagnostics.attempt([&] {
    job = {name, node, Sweep(*node, diagnostics)};
  }) && diagnostics.attempt([&] {
    if (job && is_tuned(*node)) job->tuning.emplace(*node, job->sweep, diagnostics);
  });
  return is_sound ? job : std::nullopt;
}

// Holds the jobs so far to the limits of a run.
struct RunSize {
  std::uint64_t cases = 0;
  std::uint64_t searches = 0;

  void add(const Job& job) {
    const Node* const sweep = job.node->find("sweep");
    const Node& place = sweep ? *sweep : *job.node;
    std::uint64_t own_cases = job.sweep.size();
    if (const std::optional<Tuning>& tuning = job.tuning) {
      searches = saturating_add(searches, tuning->searches());
      own_cases = saturating_multiply(tuning->searches(),
                                      tuning->most_seconds() ? 1 : tuning->most_cases());
    }
    cases = saturating_add(cases, own_cases);
    if (searches > max_searches) {
      throw JobError(place, fmt::format("more than the limit of {} searches: there is one for each "
                                        "combination of the swept paths that are not under 'over'",
                                        max_searches));
    }
    if (cases > max_cases) {
      throw JobError(
          place,
          fmt::format("more than the limit of {} cases (a million), before 'where'", max_cases));
    }
  }
};

void read_jobs(const Node& root, std::span<const std::string> overrides, JobFile& file) {
  Diagnostics& diagnostics = file.mistakes;
  const Node* const list = root.find("jobs");
  if (!list) throw JobError(root, "the file has no 'jobs' list");
  if (!list->is_list()) wrong_kind(*list, "jobs", "a list, with '- ' before each job");
  if (list->items.empty()) throw JobError(*list, "the list of jobs is empty");
  const NodePtr defaults = root.share("defaults");
  if (defaults) check_keys(*defaults, "defaults", keys_of(Section::job), diagnostics);
  if (defaults &&
      saturating_multiply(count_nodes(*defaults), list->items.size()) > 16 * max_nodes) {
    throw JobError(*defaults,
                   fmt::format("more than the limit of {} nodes, with the defaults in every job",
                               16 * max_nodes));
  }

  std::vector<NodePtr> jobs;
  for (const NodePtr& job : list->items) {
    diagnostics.attempt([&] {
      check_keys(*job, "a job", keys_of(Section::job), diagnostics);
      jobs.push_back(with_defaults(job, defaults));
    });
  }
  const std::vector<std::string> names = name_jobs(jobs, diagnostics);
  for (const std::string& option : overrides) {
    diagnostics.attempt([&] { apply_override(option, names, jobs, file); });
  }

  RunSize size;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    std::optional<Job> job = read_job(names[i], jobs[i], diagnostics);
    if (!job) continue;
    size.add(*job);
    file.jobs.push_back(*std::move(job));
  }
}

NodePtr map_of(std::initializer_list<std::pair<const char*, std::string>> entries) {
  Node map{Node::Kind::map};
  for (const auto& [key, text] : entries) map.set(make_scalar(key), make_scalar(text));
  return make_node(std::move(map));
}

}  // namespace

JobFile load_job_file(const Path& path, std::span<const std::string> overrides) {
  const InputFile input(path);
  std::string start(std::min<std::uint64_t>(frozen_heading.size(), input.size()), '\0');
  input.read_at(0, std::as_writable_bytes(std::span(start)));
  if (input.size() > max_job_file_bytes * (start == frozen_heading ? frozen_growth : 1)) {
    throw BadInput(fmt::format("{}: a job file has a limit of 4 MiB, and this has {} bytes",
                               path.native(), input.size()));
  }
  return parse_job_file(path, input.read_all(), overrides);
}

JobFile parse_job_file(const Path& path, std::string text, std::span<const std::string> overrides) {
  JobFile file{.path = path, .name = path.stem()};
  file.is_frozen = text.starts_with(frozen_heading);
  const std::uint64_t node_limit = max_nodes * (file.is_frozen ? frozen_growth : 1);
  file.mistakes.attempt([&] {
    NodePtr root = read_yaml({path, std::move(text)}, file.mistakes, node_limit);
    if (root->is_null()) throw JobError(*root, "the file is empty; it needs a 'jobs' list");
    if (!root->is_map()) wrong_kind(*root, "a job file", "a map with a 'jobs' list");
    root = with_lowercase_keys(root, "", file.mistakes);
    for (const Entry& entry : root->entries)
      file.mistakes.attempt([&] { read_setting(entry, file); });
    read_jobs(*root, overrides, file);
  });
  if (file.jobs.empty()) file.mistakes.throw_if_any();
  return file;
}

std::string write_job_file(const JobFile& file) {
  Node root = *map_of({{"version", "1"}, {"name", file.name}, {"device", to_string(file.device)}});
  if (!file.python.empty()) root.set(make_scalar("python"), make_scalar(file.python));
  Node slurm{Node::Kind::map};
  for (const auto& [name, value] : file.slurm) {
    slurm.set(make_scalar(name), make_scalar(value.value_or("true")));
  }
  Node frozen{Node::Kind::map};
  for (const auto& [name, place] : file.frozen) {
    frozen.entries.push_back(
        {make_scalar(name), place.digest.empty()
                                ? make_scalar(place.path)
                                : map_of({{"path", place.path}, {"digest", place.digest}})});
  }
  Node jobs{Node::Kind::list};
  for (const Job& job : file.jobs) {
    Node named = *map_of({{"name", job.name}});
    for (const Entry& entry : job.node->entries) {
      if (entry.key->text != "name") named.entries.push_back(entry);
    }
    jobs.items.push_back(make_node(std::move(named)));
  }
  if (!slurm.entries.empty()) root.set(make_scalar("slurm"), make_node(std::move(slurm)));
  Node node{Node::Kind::map};
  if (file.node.gpus) node.set(make_scalar("gpus"), make_scalar(std::to_string(*file.node.gpus)));
  if (!file.node.model.empty()) node.set(make_scalar("model"), make_scalar(file.node.model));
  if (!node.entries.empty()) root.set(make_scalar("node"), make_node(std::move(node)));
  if (!frozen.entries.empty()) root.set(make_scalar("frozen"), make_node(std::move(frozen)));
  root.set(make_scalar("jobs"), make_node(std::move(jobs)));
  return fmt::format("{}, with defaults and overrides applied.\n{}", frozen_heading,
                     write_yaml(root));
}

}  // namespace gridrun
