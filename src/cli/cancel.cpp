#include "cli/command.hpp"

namespace gridrun {

Subcommand cancel_command() { return {"cancel"}; }

}  // namespace gridrun
