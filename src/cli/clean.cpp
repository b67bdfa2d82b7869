#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "cluster/slurm.hpp"
#include "compile/cache_pruning.hpp"
#include "compile/kernel_cache.hpp"

namespace gridrun {
namespace {

int clean_cache(const Invocation& invocation) {
  constexpr double day_seconds = 86400;
  const std::optional<unsigned> days = whole_number(invocation.value("days").value_or("30"));
  if (!days) throw BadInput("--days needs a whole number");
  const Path cache = cache_folder();
  const auto [removed, bytes, kept] = prune_cache(cache, *days * day_seconds);
  if (invocation.wants_json()) {
    print_json({{"folder", cache.native()},
                {"removed", removed},
                {"removed_bytes", bytes},
                {"kept", kept}});
  } else {
    print(fmt::format("{}: removed {} of {}, kept {}\n", printable(cache.native()),
                      counted(removed, "build"), format_bytes(bytes), kept));
  }
  return exit_ok;
}

}  // namespace

Subcommand clean_command() {
  return {"clean",
          "",
          "remove compiled kernels that have not been used for a while",
          {{"days", "N", "for how many days (default: 30); 0 removes all"}},
          clean_cache};
}

}  // namespace gridrun
