#include "cli/command.hpp"

namespace gridrun {

Subcommand work_command() { return {"work"}; }

}  // namespace gridrun
