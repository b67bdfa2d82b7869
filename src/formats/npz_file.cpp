// An .npz is a zip archive of .npy files, stored by numpy.savez or deflated by savez_compressed.

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zip.h>

#include <cstdlib>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/file_formats.hpp"
#include "formats/npy_header.hpp"
#include "formats/tensor_names.hpp"

namespace gridrun {
namespace {

// One member of an archive. Only read_at may be shared by threads.
class NpzMember {
 public:
  NpzMember(const InputFile& file, const std::optional<std::string>& tensor)
      : file_(file.path()), archive_(open_archive()) {
    const std::vector<std::string> names = member_names();
    index_ = find_tensor(file_.path(), names, tensor);
    label_ = tensor_label(file_.path(), names[index_]);
    if (zip_stat_index(archive_.get(), index_, 0, &status_) != 0) throw_bad_archive();
    require_possible_size();
    rewind();
    file_.require_stamp(file.stamp());
  }

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] std::uint64_t size() const { return status_.size; }
  [[nodiscard]] bool is_compressed() const { return status_.comp_method != ZIP_CM_STORE; }

  void read_start(Bytes into) {
    rewind();
    read_next(into);
  }

  // Gives `take` all of it in order, and checks its checksum.
  void read_through(const std::function<void(ConstBytes)>& take) {
    std::vector<std::byte> block(std::min<std::uint64_t>(size(), 1 << 20));
    rewind();
    for (std::uint64_t done = 0; done < size(); done += block.size()) {
      const Bytes part = Bytes(block).first(std::min(block.size(), size() - done));
      read_next(part);
      take(part);
    }
    // libzip compares the checksum on meeting the end.
    if (const zip_int64_t more = zip_fread(member_.get(), block.data(), 1); more != 0) {
      throw_damaged_archive(more < 0 ? zip_file_strerror(member_.get())
                                     : "it is longer than it says");
    }
  }

  // Not for a compressed member.
  void read_at(std::uint64_t offset, Bytes into) {
    const std::scoped_lock lock(mutex_);
    if (zip_fseek(member_.get(), static_cast<zip_int64_t>(offset), SEEK_SET) != 0) {
      throw_damaged_archive(zip_file_strerror(member_.get()));
    }
    read_next(into);
  }

 private:
  using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

  [[nodiscard]] Archive open_archive() const {
    int error = 0;
    Archive archive(zip_open(file_.path().c_str(), ZIP_RDONLY, &error), zip_discard);
    if (!archive) {
      throw_bad_file(file_.path(),
                     "it is not an .npz archive, or one that is truncated or damaged");
    }
    return archive;
  }

  [[nodiscard]] std::vector<std::string> member_names() const {
    std::vector<std::string> names(zip_get_num_entries(archive_.get(), 0));
    for (std::size_t index = 0; index < names.size(); ++index) {
      const char* const name = zip_get_name(archive_.get(), index, 0);
      if (!name) throw_bad_archive();
      names[index] = name;
      if (names[index].ends_with(".npy")) names[index].resize(names[index].size() - 4);
    }
    return names;
  }

  // So that a small file cannot claim a shape that takes all memory.
  void require_possible_size() const {
    if (is_compressed() && status_.comp_method != ZIP_CM_DEFLATE) {
      throw_bad_file(label_, "it is not compressed as NumPy does it; use numpy.savez_compressed");
    }
    constexpr std::uint64_t best_deflate_ratio = 1032;
    const std::uint64_t packed = std::min<std::uint64_t>(status_.comp_size, file_.size());
    if (size() > saturating_multiply(packed, is_compressed() ? best_deflate_ratio : 1)) {
      throw_damaged_archive(fmt::format("{} cannot hold {}", counted(packed, "byte"), size()));
    }
  }

  void rewind() {
    member_.reset(zip_fopen_index(archive_.get(), index_, 0));
    if (!member_) throw_bad_archive();
  }

  void read_next(Bytes into) {
    const zip_int64_t got = zip_fread(member_.get(), into.data(), into.size());
    file_.require_stamp(file_.stamp());
    if (got < 0) throw_damaged_archive(zip_file_strerror(member_.get()));
    if (std::cmp_not_equal(got, into.size())) throw_damaged_archive("it is shorter than it says");
  }

  [[noreturn]] void throw_bad_archive() const {
    throw_bad_file(file_.path(),
                   fmt::format("it cannot be unpacked: {}", zip_strerror(archive_.get())));
  }

  [[noreturn]] void throw_damaged_archive(std::string_view cause) const {
    throw_bad_file(label_, fmt::format("it is damaged: {}", cause));
  }

  InputFile file_;
  Archive archive_;
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_{nullptr, zip_fclose};
  std::size_t index_ = 0;
  zip_stat_t status_{};
  std::string label_;
  std::mutex mutex_;
};

OpenBytes checked_in_place(const std::shared_ptr<NpzMember>& member) {
  member->read_through([](ConstBytes) {});
  return [member]() -> ReadBytes {
    return [member](std::uint64_t offset, Bytes into) { member->read_at(offset, into); };
  };
}

// Deflated bytes can only be read from their start, so they go to a file that has no name.
OpenBytes unpacked(NpzMember& member) {
  const char* const folder = std::getenv("TMPDIR");
  std::string name = Path(folder && *folder ? folder : "/tmp") / "gridrun-unpacked-XXXXXX";
  const Descriptor written(mkostemp(name.data(), O_CLOEXEC));
  if (written.get() < 0) throw MachineFailure(errno_message("cannot write", name));
  const auto copy = std::make_shared<const InputFile>(name);
  unlink(name.c_str());
  member.read_through([&](ConstBytes part) {
    write_all(written, {elements_of<char>(part).data(), part.size()}, name);
  });
  return [copy]() -> ReadBytes {
    return [copy](std::uint64_t offset, Bytes into) { copy->read_at(offset, into); };
  };
}

}  // namespace

std::unique_ptr<ArrayFile> open_npz_file(const InputFile& file, const FileOptions& options) {
  const auto member = std::make_shared<NpzMember>(file, options.tensor);
  const auto read_prefix = [&](Bytes into) { member->read_start(into); };
  return open_stored_array(read_npy_header(member->label(), member->size(), read_prefix), [member] {
    return member->is_compressed() ? unpacked(*member) : checked_in_place(member);
  });
}

}  // namespace gridrun
