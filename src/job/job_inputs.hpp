// Finds the files that a job file names, also in a frozen run.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "formats/array_file.hpp"
#include "job/job_file.hpp"
#include "reference/python.hpp"

namespace gridrun {

// The files that a job file's cases name, and the checks that are too costly to repeat for each.
class JobInputs {
 public:
  enum class Use : std::uint8_t {
    data,
    source,
    include_folder,
    in_place,  // a command's file, which is not copied
  };
  struct Used {
    Path path;  // absolute
    Use use;
    std::string digest;  // if a pin was checked
    FileStamp stamp;     // of a data file, from before anything read it
    bool is_temporary = false;
  };

  explicit JobInputs(const JobFile& file);

  // From now on a file that `frozen` pins must have its digest. One that does not is looked for
  // in `search_folder`, if that is given.
  void check_pins(Path search_folder = {});

  // For a worker, which opens each file long after its supervisor checked it. From now on one
  // must have the digest that pins it, or that `copies` has for it, unless it is among `unchanged`.
  void check_frozen(std::map<std::string, std::string> copies, std::vector<std::string> unchanged);
  // Names the present versions of the large data files, to spare a worker hashing them again.
  [[nodiscard]] std::vector<std::string> large_file_versions() const;

  // Whether there is such a file; in a frozen run, whether there was.
  [[nodiscard]] bool has_file(const std::string& written) const;
  // The absolute path that `written` stands for.
  const Path& locate(const std::string& written, Use use);
  std::shared_ptr<const ArrayFile> open(const std::string& written, const FileOptions& options);
  // An array that only code can make: the run's frozen copy, or else what `make` gives, once.
  std::shared_ptr<const ArrayFile> open_made(const std::string& name,
                                             const std::function<SharedArray()>& make);
  [[nodiscard]] const std::shared_ptr<Python>& python() const { return python_; }
  // By the name that the job file gives each.
  [[nodiscard]] const std::map<std::string, Used>& used() const { return used_; }

  // Whether nothing has asked about `key` lately.
  bool is_new(std::string key);

  // For making inputs alone, from which the files under `expect` may be yet to be computed.
  bool skips_expected_files = false;

 private:
  struct Opened {
    std::string written;
    FileOptions options;
    std::shared_ptr<const ArrayFile> file;
  };

  void require_frozen(const std::string& written, const Used& used) const;
  [[nodiscard]] std::pair<Path, FileStamp> find_pinned(const Path& expected,
                                                       const std::string& digest) const;

  Path folder_;
  std::optional<Path> pin_search_folder_;
  FrozenPaths frozen_;
  bool is_frozen_;
  std::shared_ptr<Python> python_;
  std::shared_ptr<const Path> made_folder_;  // removed with its last owner
  std::map<std::string, Used> used_;
  std::vector<Opened> open_;
  std::optional<std::map<std::string, std::string>> copy_digests_;
  std::vector<std::string> unchanged_;
  std::set<std::string> seen_;
};

}  // namespace gridrun
