#include "base/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "base/error.hpp"

namespace gridrun {
namespace {

std::string& temporary_owner() {
  static std::string token = "gridrun";
  return token;
}

FileStamp stamp_of(const struct stat& status) {
  return {status.st_ino, static_cast<std::uint64_t>(status.st_size),
          (status.st_ctim.tv_sec * 1'000'000'000) + status.st_ctim.tv_nsec};
}

}  // namespace

Descriptor::~Descriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

// O_NONBLOCK, or opening a named pipe would wait for a writer.
InputFile::InputFile(Path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status{};
  if (descriptor_.get() < 0 || fstat(descriptor_.get(), &status) != 0) {
    throw BadInput(errno_message("cannot read", path_.native()));
  }
  if (!S_ISREG(status.st_mode)) {
    throw BadInput(fmt::format("cannot read '{}': it is {}", path_.native(),
                               S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"));
  }
  stamp_ = stamp_of(status);
}

void InputFile::require_stamp(const FileStamp& stamp) const {
  struct stat status{};
  if (fstat(descriptor_.get(), &status) == 0 && stamp_of(status) == stamp) return;
  throw BadInput(fmt::format("{}: it changed while it was in use", path_.native()));
}

void InputFile::read_at(std::uint64_t offset, Bytes into) const {
  while (!into.empty()) {
    const ssize_t got =
        pread(descriptor_.get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw BadInput(errno_message("cannot read", path_.native()));
    if (got == 0) throw BadInput(fmt::format("'{}' shrank while it was read", path_.native()));
    offset += got;
    into = into.subspan(got);
  }
}

std::string InputFile::read_all() const {
  std::string content(size(), '\0');
  read_at(0, std::as_writable_bytes(std::span(content)));
  return content;
}

OutputFile::OutputFile(Path path)
    : path_(std::move(path)),
      temporary_(path_.parent_path() /
                 fmt::format(".{}-{}.partial", temporary_owner(), random_token())),
      descriptor_(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) {
  if (descriptor_.get() < 0) throw MachineFailure(errno_message("cannot write", path_.native()));
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::reserve(std::uint64_t bytes) {
  // Only a hint: many file systems lack it, and a full disk shows in write().
  fallocate(descriptor_.get(), FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(bytes));
}

void OutputFile::write(std::string_view text) { write_all(descriptor_, text, path_); }

void OutputFile::write(ConstBytes bytes) {
  write(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

void OutputFile::sync() {
  if (fdatasync(descriptor_.get()) != 0) {
    throw MachineFailure(errno_message("cannot write", path_.native()));
  }
}

void OutputFile::commit() {
  // NFS reports a full disk only on close.
  if (close(descriptor_.release()) != 0 || rename(temporary_.c_str(), path_.c_str()) != 0) {
    throw MachineFailure(errno_message("cannot write", path_.native()));
  }
  temporary_.clear();
}

void set_temporary_owner(std::string token) { temporary_owner() = std::move(token); }

void remove_temporaries(const Path& folder, std::string_view owner) {
  const std::string prefix = fmt::format(".{}-", owner);
  std::error_code ignored;
  for (std::filesystem::recursive_directory_iterator at(folder, ignored), end; at != end;
       at.increment(ignored)) {
    const Path& path = at->path();
    if (path.extension() == ".partial" && path.filename().native().starts_with(prefix)) {
      unlink(path.c_str());
    }
  }
}

void replace_file(const Path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

void make_folders(const Path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    throw MachineFailure(
        fmt::format("cannot create the folder '{}': {}", folder.native(), error.message()));
  }
}

Descriptor open_for_append(const Path& path) {
  Descriptor descriptor(
      open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (descriptor.get() < 0) throw MachineFailure(errno_message("cannot write", path.native()));
  return descriptor;
}

void write_all(const Descriptor& descriptor, std::string_view text, const Path& path) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor.get(), text.data(), text.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw MachineFailure(errno_message("cannot write", path.native()));
    text.remove_prefix(written);
  }
}

std::string random_token() {
  static thread_local std::mt19937 generator(std::random_device{}());
  return fmt::format("{:08x}", generator());
}

}  // namespace gridrun
