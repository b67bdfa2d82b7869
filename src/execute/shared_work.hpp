// Inputs and wanted outputs, kept from one case for the next with the same Case::work_key.
#pragma once

#include <map>

#include "execute/test_data.hpp"

namespace gridrun {

class SharedWork {
 public:
  // Comes before each case. It drops what the case cannot use, to make room for it.
  void start(const Case& spec, const std::string& id);
  // `name` tells the case's own data from that of each exact test.
  TestData find_or_make(const std::string& name, const std::function<TestData()>& make);
  // The id of the case that made what this one was given, if it was another.
  [[nodiscard]] const std::string& lender() const { return lender_; }

 private:
  std::string key_;  // empty while nothing is to be kept
  std::string maker_;
  std::string lender_;
  std::vector<OutputCheck> checks_;  // the maker's, whose references outlive their answers
  std::map<std::string, TestData> kept_;
};

}  // namespace gridrun
