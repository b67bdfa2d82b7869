#include "job/job_file.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "job/plan.hpp"
#include "job/yaml.hpp"
#include "support/picks.hpp"

namespace gridrun::test {
namespace {

// `made` holds the nodes so far. One that is used again is written as an alias.
NodePtr pick_node(std::uint64_t depth, std::vector<NodePtr>& made) {
  if (!made.empty() && pick_between(0, 9) == 0) return made[pick_between(0, made.size() - 1)];
  if (depth == 0) return make_scalar(pick_between(0, 19) == 0 ? "" : pick_awkward_text());
  Node node{pick_bool() ? Node::Kind::list : Node::Kind::map};
  for (std::uint64_t left = pick_between(0, 3); left > 0; --left) {
    const NodePtr child = pick_node(pick_bool() ? depth - 1 : 0, made);
    if (node.is_list()) {
      node.items.push_back(child);
    } else if (const std::string key = pick_awkward_text(); key != "<<") {
      node.set(make_scalar(key), child);
    }
  }
  return made.emplace_back(make_node(std::move(node)));
}

Json as_json(const Node& node) {
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) return node.text;
  Json json = node.is_list() ? Json::array() : Json::object();
  for (const NodePtr& item : node.items) json.push_back(as_json(*item));
  for (const Entry& entry : node.entries) json[entry.key->text] = as_json(*entry.value);
  return json;
}

TEST(Yaml, AnyTreeReadsBack) {
  EXPECT_TRUE(rc::check([] {
    std::vector<NodePtr> made;
    Node root{Node::Kind::map};
    for (const char* const key : {"a", "b", "c"}) root.set(make_scalar(key), pick_node(5, made));
    const std::string text = write_yaml(root);
    RC_LOG(text);
    Diagnostics mistakes;
    const NodePtr read = read_yaml({"tree.yaml", text}, mistakes);
    mistakes.throw_if_any();
    RC_ASSERT(to_text(as_json(*read)) == to_text(as_json(root)));
  }));
}

std::vector<std::string> describe_cases(Plan plan) {
  plan.file().mistakes.throw_if_any();
  std::vector<std::string> cases;
  for (const std::size_t index : plan.indices_to_validate()) {
    const Case spec = plan.resolve(index);
    cases.push_back(fmt::format("{} {} {}", plan.id(index), spec.seed,
                                format_shape(spec.buffers.front().shape)));
  }
  return cases;
}

TEST(JobFile, AnyFrozenFileHasTheCasesThatWereWritten) {
  EXPECT_TRUE(rc::check([] {
    const std::uint64_t default_seed = pick_between(0, UINT64_MAX - 1);
    const std::uint64_t columns = pick_between(0, 50);
    const std::string line_end = pick_one_of({"\n", "\r\n", "  \n\n", " # a: [\n"});
    std::vector<std::string> lines = {fmt::format("x-common: &common {{op: add}}"),
                                      fmt::format("defaults: {{seed: {}}}", default_seed), "jobs:"};
    std::vector<std::string> expected;
    for (std::uint64_t left = pick_between(1, 3); left > 0; --left) {
      const std::string name =
          fmt::format("{}{}{}", pick_awkward_text(), left, pick_awkward_text());
      const std::uint64_t seed = pick_bool() ? default_seed : pick_between(0, 99);
      const std::uint64_t first = pick_between(0, 9);
      const std::uint64_t last = first + pick_between(0, 2);
      lines.insert(lines.end(),
                   {"  - name: " + to_text(name), "    <<: *common", "    params: {m: 1}",
                    "    shape: [\"max(n, 2)\", m]",
                    fmt::format("    sweep: {{params.n: {{from: {}, to: {}}}}}", first, last)});
      if (seed != default_seed) lines.push_back(fmt::format("    seed: {}", seed));
      for (std::uint64_t n = first; n <= last; ++n) {
        expected.push_back(fmt::format("{}[params.n={}] {} [{}, {}]", name, n, seed,
                                       std::max<std::uint64_t>(n, 2), columns));
      }
    }
    const std::string text = pick_one_of({"", "\uFEFF", "---\n"}) +
                             fmt::to_string(fmt::join(lines, line_end)) + pick_one_of({"", "\n"});
    RC_LOG(text);
    const std::vector overrides = {fmt::format("params.m={}", columns)};
    const JobFile file = parse_job_file("job.yaml", text, overrides);
    RC_ASSERT(describe_cases(Plan(file)) == expected);
    const JobFile frozen = parse_job_file("jobs.yaml", write_job_file(file));
    RC_ASSERT(describe_cases(Plan(frozen)) == expected);
  }));
}

}  // namespace
}  // namespace gridrun::test
