#include "support/process.hpp"

#include <csignal>

#include "support/catch.hpp"

namespace kubeloop::process_test {
namespace {

TEST_CASE("a process gets its input and environment, and gives its output", "[support]") {
  const auto result =
      test::run_process({"sh", "-c", R"(cat; echo "$WORD $1" >&2; exit 3)", "", "a b"},
                        {.environment = {{"WORD", "$HOME"}}, .input = "in"});
  CHECK(result.exit_code == 3);
  CHECK(result.out == "in");
  CHECK(result.err == "$HOME a b\n");
}

TEST_CASE("a process has an empty home of its own", "[support]") {
  CHECK(test::run_process({"sh", "-c", R"(cd "$HOME" && ls -A && echo end)"}).out == "end\n");
}

TEST_CASE("a running process can be talked to and signalled", "[support]") {
  test::Process cat({"cat"}, {.interactive = true});
  cat.write("one\ntwo words\n");
  CHECK(cat.wait_for_line("two") == "two words");
  CHECK(cat.running());
  cat.signal(SIGTERM);
  CHECK(cat.wait().exit_code == 128 + SIGTERM);
  CHECK_THROWS_WITH(cat.wait_for_line("three"), mentions("two words"));
}

TEST_CASE("a process does not outlive its handle", "[support]") {
  const pid_t pid = test::Process({"sleep", "600"}).pid();
  CHECK(::kill(pid, 0) == -1);
}

}  // namespace
}  // namespace kubeloop::process_test
