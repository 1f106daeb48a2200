#include <algorithm>
#include <filesystem>

#include "fuzz/target.hpp"
#include "support/catch.hpp"
#include "support/paths.hpp"
#include "support/temporary_directory.hpp"

namespace kubeloop::fuzz {
namespace {

TEST_CASE("each fuzz target's laws hold for its seeds, whole and cut short", "[fuzz]") {
  for (const Target& target : all_targets()) {
    for (const std::string& seed : target.seeds()) {
      CAPTURE(target.name, seed);
      CHECK_NOTHROW(target.run(seed));
      CHECK_NOTHROW(target.run(seed.substr(0, seed.size() * 2 / 3)));
    }
  }
}

TEST_CASE("the inputs that once broke a law no longer do", "[fuzz]") {
  const std::vector<Target> targets = all_targets();
  for (const auto& folder :
       std::filesystem::directory_iterator(test::source_path("test/fuzz/failures"))) {
    const auto target =
        std::ranges::find(targets, folder.path().filename().string(), &Target::name);
    REQUIRE(target != targets.end());
    for (const auto& file : std::filesystem::directory_iterator(folder)) {
      INFO(file.path().string());
      CHECK_NOTHROW(target->run(test::read_file(file.path())));
    }
  }
}

}  // namespace
}  // namespace kubeloop::fuzz
