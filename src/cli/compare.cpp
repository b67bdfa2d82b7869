#include "cli/command.hpp"

namespace gridrun {

Subcommand compare_command() { return {"compare"}; }

}  // namespace gridrun
