// Inputs, wanted outputs and passed launches, kept from one case for the next with the same
// Case::work_key.
#pragma once

#include <map>

#include "execute/passed_launch.hpp"

namespace gridrun {

class SharedWork {
 public:
  // Comes before each case. It drops what the case cannot use, to make room for it.
  void start(const Case& spec, const std::string& id);
  // `name` tells the case's own data from that of each exact test.
  TestData find_or_make(const std::string& name, const std::function<TestData()>& make);
  // The place for the last launch that passed on that data. Null while nothing is to be kept.
  std::optional<PassedLaunch>* passed_launch(const std::string& name) {
    return key_.empty() ? nullptr : &passed_[name];
  }
  // The id of the case that made what this one was given, if it was another.
  [[nodiscard]] const std::string& lender() const { return lender_; }

 private:
  std::string key_;  // empty while nothing is to be kept
  std::string maker_;
  std::string lender_;
  std::vector<OutputCheck> checks_;  // the maker's, whose references outlive their answers
  std::map<std::string, TestData> kept_;
  std::map<std::string, std::optional<PassedLaunch>> passed_;
};

}  // namespace gridrun
