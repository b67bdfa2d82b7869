// The keys that go with `file`, in an input or an expected output.
#pragma once

#include "job/case_reader.hpp"

namespace gridrun {

// Opens the data file that `entry` names, and adds what it passed over to the case's notes.
std::shared_ptr<const ArrayFile> open_entry_file(CaseReader& reader, const Node& entry);

// For an entry that names no data file.
void check_no_file_keys(const Node& entry);

}  // namespace gridrun
