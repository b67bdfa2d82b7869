// The data that the report's page embeds.
#pragma once

#include "report/report.hpp"

namespace gridrun {

// All that the page's scripts show:
//   verdict, run   run.json, with its "folder" and "tally"
//   rows           the newest run's results, cut down
//   findings       [{change, label, verdict, case, where, detail}], and "row" if the run has one
//   comparison     null without a baseline
//   fastest        see find_fastest_launches()
//   history        {runs, series}; null for one run
Json page_data(const Report& report);

}  // namespace gridrun
