// Gives one target to libFuzzer.
#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fuzz/target.hpp"

namespace {

namespace fs = std::filesystem;
using kubeloop::fuzz::Target;
using kubeloop::fuzz::Texts;

void (*chosen_target)(std::string_view) = nullptr;

/// Fills a target's folder, and gives the arguments with which libFuzzer works in it.
Texts prepare_folder(const Target& target, const fs::path& folder) {
  fs::create_directories(folder / "corpus");
  int number = 0;
  for (const std::string& seed : target.seeds()) {
    std::ofstream(folder / "corpus" / fmt::format("seed-{}", ++number), std::ios::binary) << seed;
  }
  std::ofstream words(folder / "words");
  words << '"';
  for (const char letter : target.words) {
    words << (letter == ' ' ? "\"\n\""
                            : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter)));
  }
  words << " \"\n";
  return {(folder / "corpus").string(), "-dict=" + (folder / "words").string(),
          "-artifact_prefix=" + (folder / "").string(), "-timeout=60", "-print_final_stats=1"};
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* count, char*** arguments) {
  static Texts words(*arguments, *arguments + *count);
  static std::vector<char*> pointers;
  const std::vector<Target> targets = kubeloop::fuzz::all_targets();
  if (words.size() == 1) {
    for (const Target& target : targets) fmt::print("{}\n", target.name);
    std::exit(0);
  }
  const auto target = std::ranges::find(targets, words[1], &Target::name);
  if (target == targets.end() || words.size() < 3) {
    fmt::print(stderr,
               "usage: fuzz                                    list the targets\n"
               "       fuzz TARGET FOLDER [LIBFUZZER FLAG...]  fuzz, keeping the corpus there\n"
               "       fuzz TARGET FILE...                     run those inputs\n");
    std::exit(2);
  }
  chosen_target = target->run;
  words.erase(words.begin() + 1);
  if (!fs::is_regular_file(words[1])) {
    const Texts prepared = prepare_folder(*target, words[1]);
    words.insert(words.erase(words.begin() + 1), prepared.begin(), prepared.end());
  }
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  *count = static_cast<int>(words.size());
  *arguments = pointers.data();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target({reinterpret_cast<const char*>(data), size});
  return 0;
}
