#pragma once

#include <map>
#include <string>

#include "contents.hpp"

namespace kubeloop::image {

struct Description {
  /// A valid reference with no digest. With no tag either, it means `latest`.
  std::string name{};
  std::map<std::string, std::string> labels{};
  /// In RFC 3339.
  std::string created{};
};

struct ImageArchive {
  /// A tar file that is both an OCI image layout and an archive for `docker load`.
  std::string bytes{};
  /// The digest of the configuration, which covers all the files.
  std::string id{};
};

ImageArchive archive_of(Contents contents, const Description& description);

}  // namespace kubeloop::image
