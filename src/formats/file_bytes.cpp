#include "formats/file_bytes.hpp"

namespace gridrun {
namespace {

class PackedSource : public Source {
 public:
  explicit PackedSource(PackedElements elements) : elements_(std::move(elements)) {}

  void read(std::uint64_t first, Bytes into) const override {
    elements_.read(elements_.open(), first, into);
  }

 private:
  PackedElements elements_;
};

}  // namespace

OpenBytes bytes_of_file(const InputFile& file) {
  return [path = file.path(), stamp = file.stamp()]() -> ReadBytes {
    auto reopened = std::make_shared<const InputFile>(path);
    reopened->require_stamp(stamp);
    return [reopened, stamp](std::uint64_t offset, Bytes into) {
      reopened->read_at(offset, into);
      reopened->require_stamp(stamp);
    };
  };
}

SharedSource packed_source(PackedElements elements) {
  return std::make_shared<PackedSource>(std::move(elements));
}

}  // namespace gridrun
