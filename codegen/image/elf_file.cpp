#include "elf_file.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <kubeloop/base/error.hpp>

namespace kubeloop::image {
namespace {

constexpr std::size_t most_segments = 256;
constexpr std::size_t most_dynamic_entries = 4096;
constexpr std::size_t most_versions = 16384;
constexpr std::size_t longest_name = 4096;
constexpr std::size_t longest_search_path = std::size_t{1} << 20U;

void expect_sound(bool holds, std::string_view otherwise) {
  if (!holds) throw DecodeError("is a damaged ELF file: " + std::string(otherwise));
}

std::string_view part_of(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  expect_sound(offset <= bytes.size() && size <= bytes.size() - offset, "it is cut short");
  return bytes.substr(offset, size);
}

template <class Record>
Record record_at(std::string_view bytes, std::uint64_t offset) {
  Record record{};
  std::memcpy(&record, part_of(bytes, offset, sizeof record).data(), sizeof record);
  return record;
}

template <class Record>
std::vector<Record> records_at(std::string_view bytes, std::uint64_t offset, std::size_t count) {
  const std::string_view table = part_of(bytes, offset, count * sizeof(Record));
  std::vector<Record> records(count);
  if (count > 0) std::memcpy(records.data(), table.data(), table.size());
  return records;
}

template <class Record>
std::string_view bytes_of(const Record* first, std::size_t count) {
  return {reinterpret_cast<const char*>(first), count * sizeof(Record)};
}

std::string_view text_at(std::string_view table, std::uint64_t offset,
                         std::size_t longest = longest_name) {
  expect_sound(offset < table.size(), "a name lies outside its table");
  const std::string_view rest = table.substr(offset, longest + 1);
  expect_sound(rest.find('\0') != std::string_view::npos, "a name is too long");
  return rest.substr(0, rest.find('\0'));
}

void refuse_unless_loadable(std::string_view bytes) {
  if (bytes.empty()) throw DecodeError("is empty");
  if (bytes.starts_with("#!")) {
    throw DecodeError("is a script, and an image has no interpreter. Name a compiled program");
  }
  if (!is_elf(bytes)) throw DecodeError("is not a Linux program: it is no ELF file");
  const auto header = record_at<Elf64_Ehdr>(bytes, 0);
  if (!architecture_of(bytes)) {
    throw DecodeError("is not for 64-bit Linux on amd64, arm64, ppc64le or riscv64");
  }
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN) {
    throw DecodeError("is an object file or a core dump, and not a linked program");
  }
  expect_sound(header.e_phentsize == sizeof(Elf64_Phdr) && header.e_phnum > 0 &&
                   header.e_phnum <= most_segments,
               "its table of segments is wrong");
}

/// The tables that the loader reads. It looks at no section, so a file need have none.
class LoaderView {
 public:
  explicit LoaderView(std::string_view bytes) : bytes_(bytes) {
    refuse_unless_loadable(bytes);
    header_ = record_at<Elf64_Ehdr>(bytes, 0);
    segments_ = records_at<Elf64_Phdr>(bytes, header_.e_phoff, header_.e_phnum);
    for (const Elf64_Phdr& segment : segments_) content_of(segment);
    if (const Elf64_Phdr* table = segment(PT_DYNAMIC)) {
      const std::size_t count =
          std::min<std::size_t>(table->p_filesz / sizeof(Elf64_Dyn), most_dynamic_entries);
      dynamic_ = records_at<Elf64_Dyn>(bytes, table->p_offset, count);
      const auto end = std::ranges::find(dynamic_, DT_NULL, &Elf64_Dyn::d_tag);
      expect_sound(end != dynamic_.end(), "its dynamic table has no end");
      dynamic_.erase(end, dynamic_.end());
    }
    if (const auto address = value(DT_STRTAB)) {
      names_ = part_of(loaded_at(*address), 0, value(DT_STRSZ).value_or(0));
    }
  }

  [[nodiscard]] const Elf64_Ehdr& header() const { return header_; }
  [[nodiscard]] const std::vector<Elf64_Dyn>& dynamic() const { return dynamic_; }
  [[nodiscard]] std::string_view names() const { return names_; }

  [[nodiscard]] const Elf64_Phdr* segment(std::uint32_t type) const {
    const auto found = std::ranges::find(segments_, type, &Elf64_Phdr::p_type);
    return found == segments_.end() ? nullptr : &*found;
  }

  std::string_view content_of(const Elf64_Phdr& segment) const {
    if (segment.p_filesz == 0) return {};
    return part_of(bytes_, segment.p_offset, segment.p_filesz);
  }

  [[nodiscard]] std::optional<std::uint64_t> value(std::int64_t tag) const {
    const auto found = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
    return found == dynamic_.end() ? std::nullopt : std::optional(found->d_un.d_val);
  }

  /// From that address to the end of its segment.
  [[nodiscard]] std::string_view loaded_at(std::uint64_t address) const {
    const auto found = std::ranges::find_if(segments_, [address](const Elf64_Phdr& segment) {
      return segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
             address - segment.p_vaddr < segment.p_filesz;
    });
    expect_sound(found != segments_.end(), "a table lies outside its segments");
    return content_of(*found).substr(address - found->p_vaddr);
  }

  /// No byte from here on is loaded.
  [[nodiscard]] std::size_t end() const {
    std::size_t end = std::max<std::size_t>(
        sizeof header_, header_.e_phoff + segments_.size() * sizeof(Elf64_Phdr));
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_filesz > 0) {
        end = std::max<std::size_t>(end, segment.p_offset + segment.p_filesz);
      }
    }
    return end;
  }

 private:
  std::string_view bytes_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Dyn> dynamic_;
  std::string_view names_;
};

/// The lists of versions, in which each record says how far it is to the next.
class VersionLists {
 public:
  explicit VersionLists(const LoaderView& view) : view_(view) {}

  void read_into(Linkage& linkage) {
    if (const auto address = view_.value(DT_VERNEED)) {
      const std::string_view table = view_.loaded_at(*address);
      walk(table, 0, &Elf64_Verneed::vn_next, [&](const Elf64_Verneed& library, std::uint64_t at) {
        walk(table, at + library.vn_aux, &Elf64_Vernaux::vna_next,
             [&](const Elf64_Vernaux& version, std::uint64_t /*at*/) {
               if ((version.vna_flags & VER_FLG_WEAK) != 0) return;
               linkage.needed_versions.emplace(name(library.vn_file), name(version.vna_name));
             });
      });
    }
    if (const auto address = view_.value(DT_VERDEF)) {
      const std::string_view table = view_.loaded_at(*address);
      walk(table, 0, &Elf64_Verdef::vd_next, [&](const Elf64_Verdef& version, std::uint64_t at) {
        linkage.defined_versions.emplace(
            name(record_at<Elf64_Verdaux>(table, at + version.vd_aux).vda_name));
      });
    }
  }

 private:
  template <class Record, class Visit>
  void walk(std::string_view table, std::uint64_t at, Elf64_Word Record::* next, Visit visit) {
    while (true) {
      expect_sound(++visited_ <= most_versions, "it names too many versions");
      const auto record = record_at<Record>(table, at);
      visit(record, at);
      if (record.*next == 0) return;
      at += record.*next;
    }
  }

  [[nodiscard]] std::string_view name(Elf64_Word at) const { return text_at(view_.names(), at); }

  const LoaderView& view_;
  std::size_t visited_ = 0;
};

bool is_search_path(const Elf64_Dyn& entry) {
  return entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
}

void drop_search_paths(std::string& bytes) {
  const LoaderView view(bytes);
  if (std::ranges::none_of(view.dynamic(), is_search_path)) return;
  const auto names_start = static_cast<std::size_t>(view.names().data() - bytes.data());
  for (const std::int64_t tag : {DT_RPATH, DT_RUNPATH}) {
    const auto at = view.value(tag);
    if (!at) continue;
    // A linker may store a symbol's name as the end of a longer text. No such name has a slash.
    const std::size_t size = text_at(view.names(), *at, longest_search_path).rfind('/') + 1;
    std::fill_n(&bytes[names_start + *at], size, '\0');
  }
  std::vector<Elf64_Dyn> entries = view.dynamic();
  std::erase_if(entries, is_search_path);
  entries.resize(view.dynamic().size());
  const std::string_view table = bytes_of(entries.data(), entries.size());
  bytes.replace(view.segment(PT_DYNAMIC)->p_offset, table.size(), table);
}

/// Such a section is left as an empty one, so that all others keep their numbers.
void drop_debug_information(std::string& bytes) {
  const LoaderView view(bytes);
  Elf64_Ehdr header = view.header();
  if (header.e_shnum == 0 || header.e_shstrndx == SHN_UNDEF) return;
  expect_sound(header.e_shentsize == sizeof(Elf64_Shdr) && header.e_shstrndx < header.e_shnum,
               "its table of sections is wrong");
  auto sections = records_at<Elf64_Shdr>(bytes, header.e_shoff, header.e_shnum);
  // The first means nothing, and patchelf writes over it in Go programs.
  sections.front() = Elf64_Shdr{};
  const Elf64_Shdr& name_table = sections[header.e_shstrndx];
  const std::string_view names = part_of(bytes, name_table.sh_offset, name_table.sh_size);
  const auto is_debug = [names](const Elf64_Shdr& section) {
    const std::string_view name = text_at(names, section.sh_name);
    return (section.sh_flags & SHF_ALLOC) == 0 && section.sh_type != SHT_NOBITS &&
           (name.starts_with(".debug_") || name.starts_with(".zdebug_") ||
            name.starts_with(".rela.debug_") || name == ".gdb_index");
  };
  if (std::ranges::none_of(sections, is_debug)) return;

  const std::size_t loaded = view.end();
  std::string result = bytes.substr(0, loaded);
  const auto append = [&result](std::string_view content) {
    constexpr std::size_t alignment = 8;
    const std::size_t start = (result.size() + alignment - 1) / alignment * alignment;
    result.resize(start);
    result += content;
    return start;
  };
  std::size_t total = 0;
  for (Elf64_Shdr& section : sections) {
    if (section.sh_type == SHT_NULL || section.sh_type == SHT_NOBITS) continue;
    const std::string_view content = part_of(bytes, section.sh_offset, section.sh_size);
    total += content.size();
    expect_sound(total <= bytes.size(), "its sections overlap");
    if (is_debug(section)) {
      // It lies between segments if a tool such as patchelf has added one.
      if (section.sh_offset < loaded) {
        std::fill_n(&result[section.sh_offset],
                    std::min<std::size_t>(content.size(), loaded - section.sh_offset), '\0');
      }
      section = Elf64_Shdr{};
    } else if (section.sh_offset + content.size() > loaded) {
      section.sh_offset = append(content);
    }
  }
  header.e_shoff = append(bytes_of(sections.data(), sections.size()));
  result.replace(0, sizeof header, bytes_of(&header, 1));
  bytes = std::move(result);
}

}  // namespace

bool is_elf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

std::optional<std::string> architecture_of(std::string_view bytes) {
  if (!is_elf(bytes) || bytes.size() < sizeof(Elf64_Ehdr)) return std::nullopt;
  const auto header = record_at<Elf64_Ehdr>(bytes, 0);
  const unsigned char system = header.e_ident[EI_OSABI];
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      (system != ELFOSABI_SYSV && system != ELFOSABI_LINUX)) {
    return std::nullopt;
  }
  switch (header.e_machine) {
    case EM_X86_64:
      return "amd64";
    case EM_AARCH64:
      return "arm64";
    case EM_PPC64:
      return "ppc64le";
    case EM_RISCV:
      return "riscv64";
    default:
      return std::nullopt;
  }
}

ElfFile read_elf(std::string_view bytes) {
  const LoaderView view(bytes);
  ElfFile file{.architecture = architecture_of(bytes).value()};
  if (const Elf64_Phdr* interpreter = view.segment(PT_INTERP)) {
    file.linkage.interpreter = text_at(view.content_of(*interpreter), 0);
  }
  file.is_program = view.header().e_type == ET_EXEC || !file.linkage.interpreter.empty() ||
                    (view.value(DT_FLAGS_1).value_or(0) & DF_1_PIE) != 0;
  for (const Elf64_Dyn& entry : view.dynamic()) {
    if (entry.d_tag != DT_NEEDED) continue;
    file.linkage.libraries.emplace_back(text_at(view.names(), entry.d_un.d_val));
  }
  VersionLists(view).read_into(file.linkage);
  if (const auto at = view.value(DT_RPATH)) {
    file.rpath = text_at(view.names(), *at, longest_search_path);
  }
  if (const auto at = view.value(DT_RUNPATH)) {
    file.runpath = text_at(view.names(), *at, longest_search_path);
  }
  return file;
}

std::string without_build_paths(std::string bytes) {
  const Linkage before = read_elf(bytes).linkage;
  drop_search_paths(bytes);
  drop_debug_information(bytes);
  const ElfFile after = read_elf(bytes);
  expect_sound(after.linkage == before && !after.rpath && !after.runpath, "its tables overlap");
  return bytes;
}

}  // namespace kubeloop::image
