// Reads how a job calls a function of the user's: its arguments, its symbols and its launch shape.
#pragma once

#include "job/kernel_buffers.hpp"

namespace gridrun {

class CallReader {
 public:
  // `declared` is filled in before anything is read.
  CallReader(CaseReader& reader, const KernelBuffers& declared)
      : reader_(reader), declared_(declared), buffers_(reader.spec.buffers) {}

  std::vector<Argument> read_arguments(const Node& list);
  // The input for each entry of `kernel`'s symbols.
  std::vector<Argument> read_symbols(const Node& kernel);
  // Without a `launch`, the code is a launcher.
  void read_geometry(const Node* launch, UserKernel& code, std::optional<LaunchShape>& shape);

  [[nodiscard]] std::optional<std::size_t> buffer_named(std::string_view name) const;
  [[nodiscard]] std::vector<std::string_view> names_of(bool (*wanted)(const Buffer&)) const;

 private:
  Argument read_typed_number(const Node& node);
  Argument read_argument(const Node& node);

  CaseReader& reader_;
  const KernelBuffers& declared_;
  const std::vector<Buffer>& buffers_;
};

}  // namespace gridrun
