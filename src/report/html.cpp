#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "report/page/template.hpp"
#include "report/page_data.hpp"
#include "report/summary.hpp"

namespace gridrun {
namespace {

std::string with_replaced(std::string_view text, char special, std::string_view replacement) {
  return fmt::format("{}", fmt::join(split(text, special), replacement));
}

std::string html_text(std::string_view text) {
  return with_replaced(with_replaced(printable_lines(text), '&', "&amp;"), '<', "&lt;");
}

}  // namespace

std::string format_html(const Report& report) {
  const std::string title =
      fmt::format("{}: {}", report.newest().folder().manifest.name, name_of(report.verdict()));
  // For viewers that run no scripts, as mail programs and Jenkins by default.
  const std::string text = fmt::format(
      "{}\n\n{}\n{}", title, format_node_news(report.newest()) + format_cases(report.newest()),
      report.comparison() ? report.comparison()->text() : "");
  std::string page;
  std::string_view rest = page_template();
  // In one pass, so that a name which looks like a later marker stays as it is.
  const auto fill = [&](std::string_view marker, std::string_view content) {
    const std::size_t at = rest.find(marker);
    page.append(rest.substr(0, at)).append(content);
    rest.remove_prefix(at + marker.size());
  };
  fill("{{title}}", html_text(title));
  fill("{{text}}", html_text(text));
  // "</script>" or "<!--" in a name would end or derail the element.
  fill("{{data}}", with_replaced(to_text(page_data(report)), '<', "\\u003c"));
  return page.append(rest);
}

}  // namespace gridrun
