// Which files an image has.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "file_tree.hpp"
#include "packages.hpp"

namespace kubeloop::image {

/// The user and the group that the program runs as.
inline constexpr int user_id = 65532;
inline constexpr std::string_view certificates_path = "/etc/ssl/certs/ca-certificates.crt";

struct AddedFile {
  std::filesystem::path source{};
  /// In the image.
  std::filesystem::path path{};
};

struct Recipe {
  std::filesystem::path program{};
  std::vector<AddedFile> added{};
  std::filesystem::path sysroot{"/"};
  /// Written as LD_LIBRARY_PATH is.
  std::string library_path{};
};

struct Contents {
  std::string architecture{};
  /// The program's path in the image.
  std::filesystem::path entrypoint{};
  FileTree files{};
  /// The files of this machine that were copied.
  Sources sources{};
  /// The libraries among them that have no package record.
  Sources unrecorded{};
};

/// Throws Error if the program could not start in the image.
Contents gather_contents(const Recipe& recipe);

}  // namespace kubeloop::image
