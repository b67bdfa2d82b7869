#include "cli/command.hpp"

namespace gridrun {

Subcommand report_command() { return {"report"}; }

}  // namespace gridrun
