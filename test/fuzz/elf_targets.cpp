// The programs and libraries that `kubeloop image` reads.
#include "command/made_elf.hpp"
#include "fuzz/target.hpp"
#include "image/elf_file.hpp"

namespace kubeloop::fuzz {
namespace {

void fuzz_elf(std::string_view input) {
  const auto file = attempt([&] { return image::read_elf(input); });
  if (!file) return;
  const auto cleaned = attempt([&] { return image::without_build_paths(std::string(input)); });
  if (!cleaned) return;
  const image::ElfFile after = image::read_elf(*cleaned);
  require(after.linkage == file->linkage, "a file needs the same without its build's paths");
  require(!after.rpath && !after.runpath, "no search path is left");
  require(cleaned->size() <= 4 * input.size(), "a file does not swell");
}

Texts elf_seeds() {
  return {test::made_elf({.interpreter = "/lib64/ld.so",
                          .libraries = {"libc.so.6", "libm.so.6"},
                          .runpath = "$ORIGIN/../lib:/opt/lib",
                          .needed_version = "GLIBC_2.34",
                          .debug = "/home/me",
                          .comment = "clang"}),
          test::made_elf({.machine = EM_AARCH64, .rpath = "/opt", .defined_version = "A_1"})};
}

}  // namespace

std::vector<Target> elf_targets() {
  return {{"elf", fuzz_elf, elf_seeds, ".zdebug_info .gdb_index .rela.debug_info #!"}};
}

}  // namespace kubeloop::fuzz
