// Reads one entry of a job's `inputs`.
#pragma once

#include "job/case_reader.hpp"

namespace gridrun {

// One value under `inputs`: where an array's elements come from.
class InputEntry {
 public:
  // `node` is null for an input that the job does not mention. `keys` are those that it may have.
  InputEntry(CaseReader& reader, std::string_view name, const Node* node,
             Words keys = builtin_keys_of(Section::input));

  // What the entry says by itself, where the job does not.
  [[nodiscard]] std::optional<Dtype> own_dtype() const;
  [[nodiscard]] std::optional<Shape> own_shape(Dtype dtype, bool matrix) const;
  [[nodiscard]] bool casts() const { return cast_; }

  // Adds the input to the case. Without a `shape`, it only reports the mistakes that need none.
  void add_to_case(CaseReader& reader, Dtype dtype, const Shape* shape) const;

 private:
  [[nodiscard]] SharedSource source(CaseReader& reader, Dtype dtype, const Shape* shape) const;

  std::string_view name_;
  const Node* node_;
  std::string_view kind_;
  const Node* value_ = nullptr;
  std::shared_ptr<const ArrayFile> file_;
  bool cast_ = false;
  bool from_python_ = false;  // then `file_` holds what it made
};

// The job's `dtype`, else that of an input file, else f32.
Dtype job_dtype(const CaseReader& reader, std::span<const InputEntry> entries);

}  // namespace gridrun
