// Each reader may refuse its input with BadInput. Anything else that ends it is a finding.

#include <stdexcept>

#include "execute/footprint.hpp"
#include "formats/array_file.hpp"
#include "job/plan.hpp"
#include "record/journal.hpp"

namespace gridrun::fuzz {
namespace {

std::vector<std::string> case_ids(const Plan& plan) {
  std::vector<std::string> ids(plan.size());
  for (std::size_t index = 0; index < ids.size(); ++index) ids[index] = plan.id(index);
  return ids;
}

[[maybe_unused]] void read_job_file(const std::string& text) {
  const JobFile file = parse_job_file("job.yaml", text);
  // Large sweeps are slow, and reach no other code.
  if (std::ranges::any_of(file.jobs, [](const Job& job) { return job.sweep.size() > 200; })) return;
  Plan plan(file);
  plan.file().mistakes.throw_if_any();
  for (std::size_t index = 0; index < std::min<std::size_t>(plan.size(), 12); ++index) {
    footprint_of(plan.resolve(index));
  }
  const std::string frozen = write_job_file(file);
  try {
    if (case_ids(Plan(parse_job_file("jobs.yaml", frozen))) == case_ids(plan)) return;
  } catch (const BadInput& error) {
    throw std::logic_error(std::string("the frozen file is refused: ") + error.what());
  }
  throw std::logic_error("the frozen file has other cases:\n" + frozen);
}

[[maybe_unused]] void read_expression(const std::string& text) {
  struct AwkwardValues : Variables {
    [[nodiscard]] Number value(std::size_t slot) const override {
      const std::array values = {Number(INT64_MIN), Number(-0.5), Number(INT64_MAX), Number(0)};
      return values[slot % values.size()];
    }
  };
  const Expression expression(text);
  for (const IntegerRange range : {IntegerRange::up_to_2_64, IntegerRange::i64}) {
    const Number value = expression.evaluate(AwkwardValues(), range);
    for (const Dtype dtype : {Dtype::f16, Dtype::f32, Dtype::f64}) element_bits(dtype, value);
  }
}

// The last byte chooses the dtype.
void read_array(const Path& file, std::string_view content, const FileOptions& options = {}) {
  if (content.empty()) return;
  const auto dtype =
      static_cast<Dtype>(static_cast<unsigned char>(content.back()) % dtype_infos.size());
  replace_file(file, content.substr(0, content.size() - 1));
  const std::unique_ptr<ArrayFile> array = open_array_file(file, options);
  const Shape shape = array->shape(dtype, content.size() % 2 == 0);
  materialise(*array->source(dtype, shape, true), dtype, shape);
}

[[maybe_unused]] void read_npy(const std::string& content) { read_array("input.npy", content); }

[[maybe_unused]] void read_npz(const std::string& content) {
  read_array("input.npz", content, {.tensor = "ramp"});
}

[[maybe_unused]] void read_safetensors(const std::string& content) {
  read_array("input.safetensors", content, {.tensor = "model.bf16.weight"});
}

// The length chooses the options.
[[maybe_unused]] void read_table(const std::string& content) {
  const std::vector<TableOptions> choices = {{},
                                             {.header = true},
                                             {},
                                             {.decimal = ',', .header = false, .skip = 1},
                                             {},
                                             {.columns = {"x", 0U}},
                                             {.separator = ' ', .columns = {1U}}};
  read_array("input.txt", content, {.table = choices[content.size() % choices.size()]});
}

[[maybe_unused]] void read_journal(const std::string& text) {
  static const Plan plan(parse_job_file(
      "job.yaml", "jobs: [{name: sum, op: add, shape: 1, sweep: {dtype: [f32, f16, bf16]}}]"));
  replace_file("journal.jsonl", text);
  const JournalContent content = gridrun::read_journal("journal.jsonl", plan);
  std::ignore = content.attempt.shard();
  std::ignore = content.attempt.is_running();
  try {
    for (const JournalEntry& entry : content.results) {
      encode_result(ResultLine{entry, text.substr(entry.place.offset, entry.place.size)}.decode());
    }
  } catch (const Json::exception&) {
    return;  // the program reports it as a damaged record
  }
}

}  // namespace
}  // namespace gridrun::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    gridrun::fuzz::GRIDRUN_READER(std::string(data, size));
  } catch (const gridrun::BadInput&) {
    return 0;
  }
  return 0;
}
