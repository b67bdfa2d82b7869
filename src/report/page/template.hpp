// The report's page, without its data.
#pragma once

#include <string_view>

namespace gridrun {

// page.html with its style and scripts, and with {{title}}, {{text}} and {{data}} left to fill.
std::string_view page_template();

}  // namespace gridrun
