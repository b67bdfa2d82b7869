#include "cli/command.hpp"

namespace gridrun {

Subcommand submit_command() { return {"submit"}; }

}  // namespace gridrun
