#include "base/replace_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <kubeloop/base/error.hpp>

#include "base/descriptor.hpp"
#include "base/quote.hpp"

namespace kubeloop::detail {
namespace {

void check_replace_step(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

void inherit_file_access(const std::filesystem::path& original, int copy) {
  struct stat before{};
  if (::stat(original.c_str(), &before) != 0) return;
  if (!S_ISREG(before.st_mode)) throw std::system_error(EINVAL, std::generic_category());
  if ((before.st_mode & 0222U) == 0) throw std::system_error(EACCES, std::generic_category());
  check_replace_step(::access(original.c_str(), W_OK) == 0);
  struct stat fresh{};
  check_replace_step(::fstat(copy, &fresh) == 0);
  if (fresh.st_uid != before.st_uid || fresh.st_gid != before.st_gid) {
    check_replace_step(::fchown(copy, before.st_uid, before.st_gid) == 0);
  }
  check_replace_step(::fchmod(copy, before.st_mode & 0777U) == 0);
}

void write_whole_file(int file, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(file, content.data(), content.size());
    check_replace_step(written >= 0 || errno == EINTR);
    if (written > 0) content.remove_prefix(static_cast<std::size_t>(written));
  }
  check_replace_step(::fsync(file) == 0);
}

}  // namespace

void replace_file(const std::filesystem::path& path, std::string_view content) {
  std::string temporary;
  Descriptor file;
  try {
    const std::filesystem::path target = std::filesystem::weakly_canonical(path);
    temporary = (target.parent_path() / ".kubeloop-XXXXXX").string();
    file = Descriptor(::mkostemp(temporary.data(), O_CLOEXEC));
    check_replace_step(file.is_open());
    inherit_file_access(target, file.get());
    write_whole_file(file.get(), content);
    std::filesystem::rename(temporary, target);
  } catch (const std::system_error& error) {
    if (file.is_open()) ::unlink(temporary.c_str());
    throw Error("cannot write " + quote(path.string()) + ": " + error.code().message());
  }
}

}  // namespace kubeloop::detail
