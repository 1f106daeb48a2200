// Gives one target to libFuzzer.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <system_error>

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

/// libFuzzer's own limit is by the clock, which gives a busy machine less. SIGUSR1 makes it finish.
void finish_after_cpu_seconds(int seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGUSR1;
  const itimerspec once{.it_interval = {}, .it_value = {.tv_sec = seconds, .tv_nsec = 0}};
  timer_t timer{};
  if (timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) != 0 ||
      timer_settime(timer, 0, &once, nullptr) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot limit the CPU time");
  }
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
  const bool replays = words.size() >= 3 && fs::is_regular_file(words[2]);
  if (target == targets.end() || (!replays && words.size() < 4)) {
    fmt::print(stderr,
               "usage: fuzz                                  list the targets\n"
               "       fuzz TARGET FOLDER SECONDS [FLAG...]  fuzz for that much CPU time\n"
               "       fuzz TARGET FILE...                   run those inputs\n"
               "FOLDER keeps the corpus. The FLAGs are libFuzzer's.\n");
    std::exit(2);
  }
  chosen_target = target->run;
  words.erase(words.begin() + 1);
  if (!replays) {
    const Texts prepared = prepare_folder(*target, words[1]);
    finish_after_cpu_seconds(std::stoi(words[2]));
    words.insert(words.erase(words.begin() + 1, words.begin() + 3), prepared.begin(),
                 prepared.end());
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
