#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/running.hpp"
#include "execute/array_sink.hpp"
#include "report/table.hpp"
#include "run/preflight.hpp"

namespace gridrun {
namespace {

// Under its `save` name, if it has one.
std::string generated_name(const Case& spec, std::size_t input) {
  if (!spec.buffers[input].input_file.empty()) return spec.buffers[input].input_file;
  std::string name = spec.buffers[input].name + ".npy";
  while (std::ranges::count(spec.buffers, name, &Buffer::input_file) > 0) name.insert(0, "_");
  return name;
}

int generate_inputs(const Invocation& invocation) {
  const std::optional<Path> out = out_folder(invocation);
  if (!out) throw BadInput("generate needs --out DIR");
  Plan plan = plan_from(invocation);
  plan.inputs().skips_expected_files = true;
  std::uint64_t disk_bytes = 0;
  std::vector<std::string> notes;
  // One point stands for its search.
  std::vector<std::size_t> indices;
  plan.validate(plan.indices_to_validate(), [&](std::size_t index, const Case& spec) {
    if (!indices.empty() && plan.unit_of(indices.back()) == plan.unit_of(index)) return;
    indices.push_back(index);
    add_file_notes(spec, notes);
    for (const Buffer& buffer : spec.buffers) {
      disk_bytes = saturating_add(disk_bytes, buffer.is_input() ? buffer.bytes() : 0);
    }
  });
  for (const std::string& note : notes) print_problem(printable(note));
  require_disk_space(*out, disk_bytes);
  make_folders(*out);

  Table table({"file", "dtype", "shape", "digest"});
  Json files = Json::array();
  for (const std::size_t index : indices) {
    const Case spec = plan.resolve(index);
    for (std::size_t i = 0; i < spec.buffers.size() && spec.buffers[i].is_input(); ++i) {
      const Buffer& input = spec.buffers[i];
      const ArrayRecord written =
          write_array(input, *out / plan.folder_name(index) / generated_name(spec, i));
      table.add({written.file, std::string(name_of(input.dtype)), format_shape(input.shape),
                 written.digest});
      files.push_back({{"case", plan.id(index)},
                       {"input", input.name},
                       {"dtype", name_of(input.dtype)},
                       {"shape", input.shape},
                       {"digest", written.digest},
                       {"file", written.file}});
    }
  }
  invocation.wants_json()
      ? print_json({{"folder", out->native()}, {"notes", notes}, {"files", files}})
      : print(table.text());
  return exit_ok;
}

}  // namespace

Subcommand generate_command() {
  return {"generate",
          "FILE",
          "write a job file's inputs, and run nothing",
          {{"out", "DIR", "where to write them, new or empty (required)"}, set_option, only_option},
          generate_inputs};
}

}  // namespace gridrun
