#include "record/kept_files.hpp"

#include "array/digest.hpp"
#include "array/host_array.hpp"
#include "formats/array_file.hpp"

namespace gridrun {
namespace {

bool still_matches(const Path& path, const ArrayRecord& array) {
  // Text does not keep a NaN's payload, so it has a digest of its own bytes.
  if (!array.file_digest.empty()) return array.file_digest == digest_of_file(path);
  const Dtype dtype = parse_dtype(array.dtype).value_or(Dtype::u8);
  const Shape& shape = array.shape;
  const SharedSource source = open_array_file(path)->source(dtype, shape, false);
  const std::uint64_t bytes = element_count(shape) * size_of(dtype);
  const HostMemory block(std::min<std::uint64_t>(bytes, 256 << 10));
  Hasher hasher;
  for (std::uint64_t offset = 0; offset < bytes; offset += block.bytes().size()) {
    const Bytes part = block.bytes().first(std::min(block.bytes().size(), bytes - offset));
    source->read(offset / size_of(dtype), part);
    hasher.add(part);
  }
  return array.digest == hasher.digest();
}

}  // namespace

std::vector<FileProblem> check_kept_files(const RunFolder& run, const ResultLine& line) {
  std::vector<FileProblem> problems;
  if (!line.may_name_files()) return problems;
  const CaseResult result = line.decode();
  for (const auto* const side : {&result.inputs, &result.outputs}) {
    for (const ArrayRecord& array : *side) {
      if (array.file.empty()) continue;
      const Path path = run.inside(array.file);
      try {
        if (!still_matches(path, array)) problems.push_back({array.file});
      } catch (const BadInput&) {
        std::error_code ignored;
        problems.push_back({array.file, !std::filesystem::exists(path, ignored)});
      }
    }
  }
  return problems;
}

}  // namespace gridrun
