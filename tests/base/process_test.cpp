#include "base/process.hpp"

#include <gmock/gmock.h>

#include <csignal>

#include "base/error.hpp"
#include "support/scratch.hpp"

namespace gridrun::test {
namespace {

TEST(Process, StartsInItsFolderWithItsEnvironmentAndNoInput) {
  Scratch folder;
  folder.write("here", "found ");
  const Path before = std::filesystem::current_path();
  const Captured done =
      capture({{"sh", "-c", "cat here -; echo $WORD; exit 7"}, folder.folder(), {{"WORD=it"}}});
  EXPECT_EQ(done.output, "found it\n");
  EXPECT_EQ(done.status, 7);
  EXPECT_EQ(std::filesystem::current_path(), before);
}

TEST(Process, SaysWhyItCannotStart) {
  const Scratch folder;
  const auto names_the_cause =
      testing::ThrowsMessage<MachineFailure>(testing::HasSubstr("No such file"));
  EXPECT_THAT([&] { capture({{folder.folder() / "absent"}}); }, names_the_cause);
  EXPECT_THAT([&] { capture({{"true"}, folder.folder() / "absent"}); }, names_the_cause);
}

TEST(Process, IgnoresWhatItsParentIgnoresUnlessToldOtherwise) {
  const auto handler = std::signal(SIGUSR1, SIG_IGN);
  Command command{{"sh", "-c", "kill -USR1 $$"}};
  EXPECT_EQ(capture(command).status, 0);
  command.default_signals = true;
  EXPECT_EQ(capture(command).status, -SIGUSR1);
  EXPECT_EQ(std::signal(SIGUSR1, handler), SIG_IGN);
}

}  // namespace
}  // namespace gridrun::test
