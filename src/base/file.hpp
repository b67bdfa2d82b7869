// Reading files, and writing them so that a crash leaves none half written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "base/bytes.hpp"

namespace gridrun {

using Path = std::filesystem::path;

class Descriptor {
 public:
  explicit Descriptor(int descriptor = -1) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }

 private:
  int descriptor_;
};

// Differs once a file has been written to, cut or replaced, even if its dates were set back.
struct FileStamp {
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t changed_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

// A regular file, for reading. Its failures are BadInput.
class InputFile {
 public:
  explicit InputFile(Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const { return stamp_.size; }
  // From when it was opened.
  [[nodiscard]] const FileStamp& stamp() const { return stamp_; }
  // Throws unless the file has `stamp` now. What was read before that is then of one version.
  void require_stamp(const FileStamp& stamp) const;
  // Fills all of `into`. Threads may share it.
  void read_at(std::uint64_t offset, Bytes into) const;
  [[nodiscard]] std::string read_all() const;

 private:
  Path path_;
  Descriptor descriptor_;
  FileStamp stamp_;
};

// A file that appears under its name, whole, on commit(), or never. Its failures are
// MachineFailure.
class OutputFile {
 public:
  explicit OutputFile(Path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Claims the space at once, which spares later writes the work.
  void reserve(std::uint64_t bytes);
  void write(std::string_view text);
  void write(ConstBytes bytes);
  // Makes the content outlast a power cut.
  void sync();
  void commit();

 private:
  Path path_;
  Path temporary_;
  Descriptor descriptor_;
};

// OutputFile's temporary names carry their owner's token, so that what a killed process left can
// be removed without touching the files of one that still runs.
void set_temporary_owner(std::string token);
void remove_temporaries(const Path& folder, std::string_view owner);

// These throw MachineFailure, naming the path and the cause.
void replace_file(const Path& path, std::string_view content);
void make_folders(const Path& folder);
Descriptor open_for_append(const Path& path);
void write_all(const Descriptor& descriptor, std::string_view text, const Path& path);

// Eight hex digits that no other process is likely to choose.
std::string random_token();

}  // namespace gridrun
