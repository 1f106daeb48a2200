#include "tar.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <kubeloop/base/error.hpp>
#include <memory>
#include <new>
#include <utility>

namespace kubeloop::image {
namespace {

/// Writes with libarchive, to memory.
class ArchiveWriter {
 public:
  ArchiveWriter(int format, int filter) {
    if (!archive_) throw std::bad_alloc();
    check(archive_write_set_format(archive_.get(), format));
    check(archive_write_add_filter(archive_.get(), filter));
    if (filter == ARCHIVE_FILTER_GZIP) {
      check(archive_write_set_filter_option(archive_.get(), "gzip", "timestamp", nullptr));
    }
    check(archive_write_set_bytes_per_block(archive_.get(), 0));
    check(archive_write_open(archive_.get(), &bytes_, nullptr, append, nullptr));
  }
  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter() = default;

  void add(const std::string& path, TreeEntry::Kind kind, unsigned mode, std::string_view content) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    if (!entry) throw std::bad_alloc();
    archive_entry_set_pathname(entry.get(), path.c_str());
    archive_entry_set_perm(entry.get(), mode);
    if (kind == TreeEntry::Kind::file) {
      archive_entry_set_filetype(entry.get(), AE_IFREG);
      archive_entry_set_size(entry.get(), static_cast<la_int64_t>(content.size()));
    } else if (kind == TreeEntry::Kind::link) {
      archive_entry_set_filetype(entry.get(), AE_IFLNK);
      archive_entry_set_symlink(entry.get(), std::string(std::exchange(content, {})).c_str());
    } else {
      archive_entry_set_filetype(entry.get(), AE_IFDIR);
    }
    check(archive_write_header(archive_.get(), entry.get()));
    // zlib counts the bytes of one call in 32 bits.
    constexpr std::size_t largest_piece = std::size_t{1} << 20U;
    while (!content.empty()) {
      const std::string_view piece = content.substr(0, largest_piece);
      check(archive_write_data(archive_.get(), piece.data(), piece.size()));
      content.remove_prefix(piece.size());
    }
  }

  std::string finish() {
    check(archive_write_close(archive_.get()));
    return std::move(bytes_);
  }

 private:
  static la_ssize_t append(archive* /*writer*/, void* bytes, const void* piece, std::size_t size) {
    static_cast<std::string*>(bytes)->append(static_cast<const char*>(piece), size);
    return static_cast<la_ssize_t>(size);
  }

  void check(la_ssize_t result) const {
    if (result >= ARCHIVE_OK) return;
    const char* cause = archive_error_string(archive_.get());
    throw Error(std::string("cannot make the archive: ") + (cause ? cause : "libarchive failed"));
  }

  std::string bytes_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_write_new(), archive_write_free};
};

}  // namespace

std::string tar_of(const FileTree& tree) {
  // This format takes names of any length as bytes, whatever the locale.
  ArchiveWriter writer(ARCHIVE_FORMAT_TAR_GNUTAR, ARCHIVE_FILTER_NONE);
  for (const auto& [path, entry] : tree.entries()) {
    writer.add(path, entry.kind, entry.mode, entry.content);
  }
  return writer.finish();
}

std::string gzip_of(std::string_view bytes) {
  ArchiveWriter writer(ARCHIVE_FORMAT_RAW, ARCHIVE_FILTER_GZIP);
  writer.add("data", TreeEntry::Kind::file, 0, bytes);
  return writer.finish();
}

}  // namespace kubeloop::image
