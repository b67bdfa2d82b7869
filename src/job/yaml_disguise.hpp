// yaml-cpp refuses or garbles some valid YAML that people and libraries write. Such text is
// disguised before the parser sees it, and restored in each scalar. Lines and columns stay.
#pragma once

#include <string>
#include <string_view>

namespace gridrun {

class DisguisedYaml {
 public:
  explicit DisguisedYaml(std::string_view original);

  [[nodiscard]] const std::string& text() const { return text_; }
  // The true value of the scalar that the parser found at `offset` in text().
  [[nodiscard]] std::string restore(std::string_view value, std::size_t offset, bool quoted) const;

 private:
  std::string text_;
  bool disguised_ = false;
};

}  // namespace gridrun
