#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <string>

#include "base/error.hpp"
#include "base/file.hpp"

namespace gridrun::test {

// A folder that lasts as long as the test.
class Scratch {
 public:
  Scratch() { make_folders(folder_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] const Path& folder() const { return folder_; }

  Path write(const Path& name, std::string_view content) {
    make_folders((folder_ / name).parent_path());
    replace_file(folder_ / name, content);
    return folder_ / name;
  }

 private:
  Path folder_ = std::filesystem::temp_directory_path() / ("gridrun-test-" + random_token());
};

// The message of the BadInput that `action` throws.
template <class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const BadInput& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace gridrun::test
