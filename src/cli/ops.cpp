#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/command.hpp"
#include "job/hardware_test_reader.hpp"
#include "ops/builtin.hpp"
#include "report/table.hpp"

namespace gridrun {
namespace {

int list_ops(const Invocation& invocation) {
  const auto joined = [](const auto& items) { return fmt::format("{}", fmt::join(items, " ")); };
  Json listing = Json::array();
  Table table({"op", "inputs", "params", "outputs", "shape", "dtypes", "computes"});
  std::vector<BuiltinOp> ops = builtin_ops();
  for (const HardwareOp& op : hardware_ops) {
    ops.push_back({.name = op.name, .summary = op.summary, .param = op.param});
  }
  for (const BuiltinOp& op : ops) {
    std::vector<std::string_view> dtypes(op.dtypes.size());
    std::ranges::transform(op.dtypes, dtypes.begin(), [](Dtype dtype) { return name_of(dtype); });
    listing.push_back({{"name", op.name},
                       {"summary", op.summary},
                       {"inputs", op.inputs},
                       {"params", op.param.empty() ? Json::array() : Json::array({op.param})},
                       {"outputs", op.outputs},
                       {"sizes", op.size_names},
                       {"dtypes", dtypes}});
    table.add({std::string(op.name), joined(op.inputs), std::string(op.param), joined(op.outputs),
               op.size_names.empty() ? "any" : joined(op.size_names), joined(dtypes),
               std::string(op.summary)});
  }
  invocation.wants_json() ? print_json({{"ops", listing}}) : print(table.text());
  return exit_ok;
}

}  // namespace

Subcommand ops_command() { return {"ops", "", "list the built-in operations", {}, list_ops}; }

}  // namespace gridrun
