#include "report/health_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ctime>
#include <map>

namespace gridrun {
namespace {

std::string label_of(const GpuHealth& gpu) {
  if (!gpu.index) return gpu.uuid;
  return fmt::format("gpu {}{}", *gpu.index, gpu.uuid.empty() ? "" : " (" + gpu.uuid + ")");
}

// The weightiest cause of a node that has any, and the GPUs that share its code.
struct MainCause {
  const Cause* cause = nullptr;
  std::vector<const GpuHealth*> gpus;
};

MainCause main_cause(const NodeHealth& node) {
  const HealthVerdict verdict = node.verdict();
  MainCause main;
  for (const GpuHealth& gpu : node.gpus) {
    if (gpu.causes.empty() || gpu.verdict() != verdict) continue;
    if (!main.cause) main.cause = &gpu.causes.front();
    main.gpus.push_back(&gpu);
  }
  if (!main.cause && !node.causes.empty()) main.cause = &node.causes.front();
  return main;
}

std::string format_causes(const std::vector<Cause>& causes) {
  std::string text;
  for (const Cause& cause : causes) {
    text += fmt::format("    {}: {}\n      action: {}\n", name_of(cause.verdict),
                        printable(cause.message), cause.action);
  }
  return text;
}

std::string format_group(const std::vector<const NodeHealth*>& group, bool in_slurm) {
  constexpr std::size_t most_names = 12;
  const NodeHealth& first = *group.front();
  std::vector<std::string> names(group.size());
  std::ranges::transform(group, names.begin(), &NodeHealth::node);
  std::string text = fmt::format(
      "{} {}: {}\n", first.verdict() == HealthVerdict::failed ? "FAILED" : name_of(first.verdict()),
      printable(first.node), printable(format_first_cause(first)));
  if (names.size() > 1) {
    const auto others = std::span(names).subspan(1, std::min(names.size() - 1, most_names));
    text += printable(fmt::format("  likewise {}: {}{}", counted(names.size() - 1, "other node"),
                                  fmt::join(others, ", "),
                                  names.size() > most_names + 1 ? ", ..." : "")) +
            "\n";
  }
  text += fmt::format("  action: {}\n", main_cause(first).cause->action);
  if (!in_slurm || first.verdict() != HealthVerdict::failed) return text;
  NodeHealth together{fmt::to_string(fmt::join(names, ","))};
  together.causes = {{.message = main_cause(first).cause->code}};
  std::vector<std::string> command = drain_command(group.size() > 1 ? together : first);
  std::ranges::transform(command, command.begin(), shell_quoted);
  return text + fmt::format("  {}\n", fmt::join(command, " "));
}

// Prometheus takes JSON's escapes for these, and no others.
std::string label_text(std::string_view text) {
  std::string quoted;
  for (const char letter : printable(text)) {
    if (letter == '\\' || letter == '"') quoted += '\\';
    quoted += letter;
  }
  return '"' + quoted + '"';
}

}  // namespace

std::string format_first_cause(const NodeHealth& node) {
  const auto [cause, gpus] = main_cause(node);
  if (!cause) return "";
  if (gpus.empty()) return cause->message;
  return fmt::format("{}: {}{}", label_of(*gpus.front()), cause->message,
                     gpus.size() > 1 ? "; and " + counted(gpus.size() - 1, "more GPU") : "");
}

std::vector<std::string> drain_command(const NodeHealth& node) {
  return {"scontrol", "update", "NodeName=" + node.node, "State=drain",
          "Reason=gridrun: " + shortened(printable(format_first_cause(node)), 200)};
}

std::string format_bad_nodes(std::span<const NodeHealth> nodes, bool in_slurm) {
  // Up to this many, each failed node has its own lines.
  constexpr std::ptrdiff_t most_alone = 4;
  const bool few_failed =
      std::ranges::count(nodes, HealthVerdict::failed, &NodeHealth::verdict) <= most_alone;
  std::map<std::pair<HealthVerdict, std::string>, std::vector<const NodeHealth*>, std::greater<>>
      groups;
  for (const NodeHealth& node : nodes) {
    const Cause* const cause = main_cause(node).cause;
    if (!cause) continue;
    const bool is_alone = few_failed && cause->verdict == HealthVerdict::failed;
    groups[{cause->verdict, is_alone ? node.node : cause->code}].push_back(&node);
  }
  std::string text;
  for (const auto& [key, group] : groups) text += format_group(group, in_slurm);
  return text;
}

std::string format_node(const NodeHealth& node) {
  std::string text = fmt::format("{}: {}\n{}", printable(node.node), name_of(node.verdict()),
                                 format_causes(node.causes));
  for (const GpuHealth& gpu : node.gpus) {
    text += printable(fmt::format("  {} {}: {}", label_of(gpu), gpu.name, name_of(gpu.verdict())));
    text += "\n" + format_causes(gpu.causes);
    if (gpu.not_checked.empty()) continue;
    text += printable(fmt::format("    not checked: {}", fmt::join(gpu.not_checked, ", "))) + "\n";
  }
  return text;
}

std::string format_prometheus(const NodeHealth& node, std::string_view level) {
  std::string text;
  const auto open = [&](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP gridrun_{0} {1}\n# TYPE gridrun_{0} gauge\n", name, help);
  };
  const auto add = [&](std::string_view name, std::string_view labels, auto value) {
    text += fmt::format("gridrun_{}{{level={}{}}} {}\n", name, label_text(level), labels, value);
  };
  const auto labels_of = [](const GpuHealth& gpu) {
    return fmt::format(",gpu={},uuid={}", label_text(gpu.index ? std::to_string(*gpu.index) : ""),
                       label_text(gpu.uuid));
  };
  open("node_health", "0 healthy, 1 warning, 2 unknown, 3 failed.");
  add("node_health", "", static_cast<int>(node.verdict()));
  open("health_timestamp_seconds", "When the check ended.");
  add("health_timestamp_seconds", "", std::time(nullptr));
  open("gpu_health", "0 healthy, 1 warning, 2 unknown, 3 failed.");
  for (const GpuHealth& gpu : node.gpus) {
    add("gpu_health", labels_of(gpu), static_cast<int>(gpu.verdict()));
  }
  open("health_cause", "One for each cause, with the number of its verdict.");
  const auto add_causes = [&](const std::vector<Cause>& causes, const std::string& labels) {
    for (const Cause& cause : causes) {
      add("health_cause", labels + ",code=" + label_text(cause.code),
          static_cast<int>(cause.verdict));
    }
  };
  add_causes(node.causes, "");
  for (const GpuHealth& gpu : node.gpus) add_causes(gpu.causes, labels_of(gpu));
  return text;
}

}  // namespace gridrun
