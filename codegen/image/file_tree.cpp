#include "file_tree.hpp"

#include <kubeloop/base/error.hpp>
#include <utility>

#include "base/quote.hpp"

namespace kubeloop::image {

namespace fs = std::filesystem;

fs::path FileTree::place_of(const fs::path& path) const {
  const fs::path wanted = ("/" / path).lexically_normal().relative_path();
  fs::path place;
  for (const fs::path& step : wanted.parent_path()) {
    place /= step;
    const auto found = entries_.find(place);
    if (found != entries_.end() && found->second.kind == TreeEntry::Kind::link) {
      place = (place.parent_path() / found->second.content).lexically_normal();
    }
  }
  return place / wanted.filename();
}

void FileTree::add(const fs::path& path, TreeEntry entry) {
  const fs::path place = place_of(path);
  const TreeEntry folder{.kind = TreeEntry::Kind::folder, .mode = 0755};
  for (fs::path above = place.parent_path(); !above.empty(); above = above.parent_path()) {
    if (entries_.try_emplace(above, folder).first->second.kind == folder.kind) continue;
    throw Error("the image cannot have " + detail::quote(path.string()) + ", since " +
                detail::quote("/" + above.string()) + " is a file");
  }
  if (!entries_.try_emplace(place, std::move(entry)).second) {
    throw Error("the image already has " + detail::quote(path.string()));
  }
}

void FileTree::add_file(const fs::path& path, std::string content) {
  add(path, {.content = std::move(content)});
}

void FileTree::add_link(const fs::path& path, const fs::path& target) {
  const fs::path way = place_of(target).lexically_relative(place_of(path).parent_path());
  add(path, {.kind = TreeEntry::Kind::link, .content = way, .mode = 0777});
}

bool FileTree::has(const fs::path& path) const { return entries_.contains(place_of(path)); }

FileTree FileTree::split_off(const fs::path& path) {
  const fs::path place = place_of(path);
  FileTree alone;
  alone.add(place, std::move(entries_.at(place)));
  entries_.erase(place);
  return alone;
}

}  // namespace kubeloop::image
