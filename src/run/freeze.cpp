#include "run/freeze.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "array/digest.hpp"
#include "base/parallel.hpp"
#include "base/stop_signal.hpp"
#include "base/text.hpp"

namespace gridrun {
namespace {

// Where each file goes, worked out before anything is written.
struct Layout {
  FrozenPaths frozen;
  std::map<Path, std::string> copies;  // original -> its path in the run folder
  std::vector<std::string> folders;
};

void lay_out_data(const JobInputs& inputs, bool bundle, Layout& layout) {
  std::set<std::string> taken = {"src"};
  std::vector<FrozenPath*> unhashed;
  for (const auto& [written, used] : inputs.used()) {
    if (used.use == JobInputs::Use::in_place) layout.frozen[written] = {used.path};
    if (used.use != JobInputs::Use::data) continue;
    FrozenPath& entry = layout.frozen[written];
    if (!bundle && !used.is_temporary && InputFile(used.path).size() > largest_copied_input) {
      entry = {used.path, used.digest};
      if (entry.digest.empty()) unhashed.push_back(&entry);
      continue;
    }
    std::string& copy = layout.copies[used.path];
    if (copy.empty()) {
      // Records are JSON, which holds only names that are UTF-8.
      std::string name = as_utf8(used.path.filename().native());
      while (!taken.insert(to_lower(name)).second) {
        name = fmt::format("{}-{}", layout.copies.size() + taken.size(), name);
      }
      copy = "inputs/" + name;
    }
    entry = {copy};
  }
  parallel_for(unhashed.size(), [&](std::uint64_t i, unsigned) {
    unhashed[i]->digest = digest_of_file(unhashed[i]->path);
  });
}

// Sources keep their places relative to each other, so that their #include lines still work.
void lay_out_sources(const JobInputs& inputs, const std::set<Path>& sources, Layout& layout) {
  std::optional<Path> root;
  const auto cover = [&](const Path& folder) {
    if (!root) root = folder;
    while (*folder.lexically_relative(*root).begin() == "..") root = root->parent_path();
  };
  for (const Path& source : sources) cover(source.lexically_normal().parent_path());
  for (const auto& [written, used] : inputs.used()) {
    if (used.use == JobInputs::Use::include_folder) cover(used.path);
  }
  const auto place_of = [&](const Path& path) -> std::string {
    return ("inputs/src" / path.lexically_normal().lexically_relative(root.value_or("/")))
        .lexically_normal();
  };
  // The copy has no links, so in it "link/../a.h" is "a.h".
  std::map<std::string, Path> originals;
  for (const Path& source : sources) {
    const auto [known, is_new] = originals.emplace(place_of(source), source);
    if (is_new) {
      layout.copies[source] = known->first;
    } else if (digest_of_file(source) != digest_of_file(known->second)) {
      throw BadInput(fmt::format("cannot freeze both '{}' and '{}', which only a link tells apart",
                                 known->second.native(), source.native()));
    }
  }
  for (const auto& [written, used] : inputs.used()) {
    if (used.use == JobInputs::Use::data || used.use == JobInputs::Use::in_place) continue;
    layout.frozen[written] = {place_of(used.path)};
    if (used.use == JobInputs::Use::include_folder) layout.folders.push_back(place_of(used.path));
  }
}

// Returns the digest of what it copied.
std::string copy_durably(const Path& from, const Path& to) {
  const InputFile original(from);
  make_folders(to.parent_path());
  OutputFile copy(to);
  Hasher hasher;
  std::vector<std::byte> block(std::min<std::uint64_t>(original.size(), 1 << 20));
  for (std::uint64_t offset = 0; offset < original.size(); offset += block.size()) {
    if (stop_signal() != 0 && original.size() > largest_copied_input) {
      throw MachineFailure("interrupted while bundling the inputs; nothing ran");
    }
    const Bytes part = Bytes(block).first(std::min(block.size(), original.size() - offset));
    original.read_at(offset, part);
    hasher.add(part);
    copy.write(part);
  }
  original.require_stamp(original.stamp());
  copy.sync();
  copy.commit();
  return hasher.digest();
}

void write_durably(const Path& path, std::string_view content) {
  OutputFile file(path);
  file.write(content);
  file.sync();
  file.commit();
}

}  // namespace

RunFolder freeze_run(Plan& plan, const std::set<Path>& sources, Manifest manifest,
                     const std::optional<Path>& out) {
  Layout layout;
  lay_out_data(plan.inputs(), manifest.bundle, layout);
  lay_out_sources(plan.inputs(), sources, layout);
  JobFile file = plan.selected_file();
  file.device = manifest.device;
  file.frozen = layout.frozen;
  const std::string jobs = write_job_file(file);

  manifest.name = file.name;
  manifest.node_needs = file.node;
  manifest.created = timestamp_now();
  manifest.id = random_token() + random_token();
  manifest.cases = plan.size();
  manifest.searches = plan.searches().size();
  manifest.case_ids = plan.digest();
  manifest.selection = plan.selection();
  manifest.digests = {{"jobs.yaml", digest_of(std::as_bytes(std::span(jobs)))}};

  catch_stop_signals();
  RunFolder run{claim_run_folder(out, file.name), std::move(manifest)};
  try {
    make_folders(run.path / "inputs");
    make_folders(run.path / "outputs");
    for (const std::string& folder : layout.folders) make_folders(run.path / folder);
    for (const auto& [original, copy] : layout.copies) {
      run.manifest.digests[copy] = copy_durably(original, run.path / copy);
    }
    write_durably(run.jobs_file(), jobs);
    write_durably(run.manifest_file(), to_text(to_json(run.manifest)) + "\n");
  } catch (const std::exception&) {
    std::error_code ignored;
    for (const char* const made : {"inputs", "outputs", "jobs.yaml", "journal"}) {
      std::filesystem::remove_all(run.path / made, ignored);
    }
    if (!out) std::filesystem::remove(run.path, ignored);
    throw;
  }
  return run;
}

}  // namespace gridrun
