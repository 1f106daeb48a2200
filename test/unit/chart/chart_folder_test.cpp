#include "chart/chart_folder.hpp"

#include <filesystem>
#include <kubeloop/base/error.hpp>
#include <string>

#include "support/catch.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::test::chart_folder_test {
namespace {

using namespace detail::chart;

ChartFiles files_in(const TemporaryDirectory& folder) {
  ChartFiles files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    if (!entry.is_regular_file() || entry.path().filename() == chart_record) continue;
    files[entry.path().lexically_relative(folder.path())] = read_file(entry.path());
  }
  return files;
}

TEST_CASE("a chart replaces and removes its own files, and leaves others alone", "[chart]") {
  TemporaryDirectory folder;
  folder.write("templates/mine.yaml", "mine");
  write_chart_folder(folder.path(), {{"Chart.yaml", "1"}, {"templates/old.yaml", "old"}});
  write_chart_folder(folder.path(), {{"Chart.yaml", "2"}, {"templates/new.yaml", "new"}});
  CHECK(files_in(folder) == ChartFiles{{"Chart.yaml", "2"},
                                       {"templates/mine.yaml", "mine"},
                                       {"templates/new.yaml", "new"}});
}

TEST_CASE("nothing is written if someone's work would be lost", "[chart]") {
  TemporaryDirectory folder;
  write_chart_folder(folder.path(),
                     {{"Chart.yaml", "1"}, {"values.yaml", "1"}, {"templates/old.yaml", "1"}});
  const std::string name = GENERATE(as<std::string>(), "values.yaml", "templates/old.yaml",
                                    "templates/new.yaml", chart_record);
  folder.write(name, "by hand");
  const ChartFiles before = files_in(folder);
  const ChartFiles next{{"Chart.yaml", "2"}, {"values.yaml", "2"}, {"templates/new.yaml", "2"}};
  CHECK_THROWS_WITH(write_chart_folder(folder.path(), next), mentions('"' + name + '"'));
  CHECK(files_in(folder) == before);
  CHECK(read_file(folder / name) == "by hand");
}

TEST_CASE("a chart that was cut short is finished by writing it again", "[chart]") {
  TemporaryDirectory folder;
  folder.write("Chart.yaml", "1");
  folder.write("values.yaml", "");
  const ChartFiles files{{"Chart.yaml", "1"}, {"values.yaml", "1"}};
  write_chart_folder(folder.path(), files);
  CHECK(files_in(folder) == files);
}

TEST_CASE("neither a link nor the record leads out of a chart's folder", "[chart]") {
  TemporaryDirectory top;
  const auto outside = top.write("outside", "same");
  write_chart_folder(top / "chart", {{"a", "same"}});
  const std::string record = read_file(top / "chart" / chart_record);
  top.write(std::filesystem::path("chart") / chart_record,
            record.substr(0, record.size() - 2) + "../outside\n");
  write_chart_folder(top / "chart", {});
  std::filesystem::create_symlink(outside, top / "chart/b");
  CHECK_THROWS_WITH(write_chart_folder(top / "chart", {{"b", "other"}}), mentions(R"("b")"));
  CHECK(read_file(outside) == "same");
  CHECK_THROWS_WITH(write_chart_folder(outside, {}), mentions("is no folder"));
}

}  // namespace
}  // namespace kubeloop::test::chart_folder_test
