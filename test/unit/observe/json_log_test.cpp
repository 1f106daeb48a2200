#include <fcntl.h>
#include <unistd.h>

#include <kubeloop/base/json_log.hpp>
#include <kubeloop/object/json.hpp>
#include <kubeloop/object/time.hpp>

#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::json_log_test {
namespace {

TEST_CASE("a JSON log line is one object, whatever its text holds", "[observe]") {
  test::TemporaryDirectory files;
  const int standard_error = dup(STDERR_FILENO);
  const int file = open(files.write("log", "").c_str(), O_WRONLY | O_CLOEXEC);
  REQUIRE(dup2(file, STDERR_FILENO) == STDERR_FILENO);
  const Logger log = Logger(stderr_json_log_sink(LogLevel::info)).with({{"key", "old"}});
  log.debug("hidden");
  log.warning("a \"b\"\n%v {}", {{"key", "new\xff"}, {"level", "fake"}, {"count", 2}});
  dup2(standard_error, STDERR_FILENO);
  close(standard_error);
  close(file);

  const std::string text = test::read_file(files / "log");
  CHECK(text.find('\n') == text.size() - 1);
  JsonObject line = parse_json(text).as_object();
  CHECK(MicroTime::parse(line.at("ts").as_string()).is_set());
  line.erase("ts");
  CHECK(line == parse_json(R"({"level": "warning", "msg": "a \"b\"\n%v {}", "key": "new\ufffd",
                               "field.level": "fake", "count": "2"})")
                    .as_object());
}

}  // namespace
}  // namespace kubeloop::json_log_test
