// ELF files with the tables that a loader reads, and no code.
#pragma once

#include <elf.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kubeloop::test {

struct ElfPlan {
  std::uint16_t machine = EM_X86_64;
  std::uint16_t type = ET_DYN;
  std::string interpreter{};
  std::vector<std::string> libraries{};
  std::string rpath{};
  std::string runpath{};
  /// Of the first library.
  std::string needed_version{};
  std::string defined_version{};
  /// Loaded data, by which a test knows the file.
  std::string data{};
  /// The content of the sections .debug_str and, after it, .comment.
  std::string debug{};
  std::string comment{};
};

class ElfMaker {
 public:
  /// One segment loads all at the address 0, so an address is an offset.
  explicit ElfMaker(const ElfPlan& plan) {
    const auto interpreter = add_text(plan.interpreter + '\0');
    add_text(plan.data + '\0');
    for (const std::string& library : plan.libraries) add_entry(DT_NEEDED, add_name(library));
    if (!plan.rpath.empty()) add_entry(DT_RPATH, add_name(plan.rpath));
    if (!plan.runpath.empty()) add_entry(DT_RUNPATH, add_name(plan.runpath));
    add_versions(plan);
    add_entry(DT_STRTAB, add_text(names_));
    add_entry(DT_STRSZ, names_.size());
    add_entry(DT_NULL, 0);
    const auto table = add_text(dynamic_);
    const std::string segments = text_of(segment(PT_LOAD, 0, bytes_.size())) +
                                 text_of(segment(PT_DYNAMIC, table, dynamic_.size())) +
                                 text_of(segment(plan.interpreter.empty() ? PT_NULL : PT_INTERP,
                                                 interpreter, plan.interpreter.size() + 1));

    Elf64_Ehdr header{};
    header.e_type = plan.type;
    header.e_machine = plan.machine;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof(Elf64_Phdr);
    header.e_phnum = 3;
    if (!plan.debug.empty()) add_sections(plan, header);
    bytes_.replace(0, sizeof header + segments.size(), text_of(header) + segments);
    bytes_.replace(0, EI_OSABI, ELFMAG "\2\1\1");
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  template <class Record>
  static std::string text_of(const Record& record) {
    return {reinterpret_cast<const char*>(&record), sizeof record};
  }

  static Elf64_Phdr segment(Elf64_Word type, Elf64_Off offset, Elf64_Xword size) {
    return {type, PF_R, offset, offset, offset, size, size, 1};
  }

  Elf64_Off add_text(std::string_view text) {
    bytes_ += text;
    return bytes_.size() - text.size();
  }

  Elf64_Word add_name(const std::string& name) {
    const auto start = static_cast<Elf64_Word>(names_.size());
    names_ += name + '\0';
    return start;
  }

  void add_entry(Elf64_Sxword tag, Elf64_Xword value) { dynamic_ += text_of(tag) + text_of(value); }

  void add_versions(const ElfPlan& plan) {
    if (!plan.needed_version.empty()) {
      const Elf64_Verneed library{1, 1, add_name(plan.libraries.at(0)), sizeof(Elf64_Verneed), 0};
      const Elf64_Vernaux version{0, 0, 2, add_name(plan.needed_version), 0};
      add_entry(DT_VERNEED, add_text(text_of(library) + text_of(version)));
    }
    if (!plan.defined_version.empty()) {
      const Elf64_Verdef version{1, 0, 2, 1, 0, sizeof(Elf64_Verdef), 0};
      const Elf64_Verdaux name{add_name(plan.defined_version), 0};
      add_entry(DT_VERDEF, add_text(text_of(version) + text_of(name)));
    }
  }

  void add_sections(const ElfPlan& plan, Elf64_Ehdr& header) {
    using namespace std::string_literals;
    const std::string names = "\0.debug_str\0.comment\0.shstrtab\0"s;
    // As patchelf can leave it.
    std::string table(sizeof(Elf64_Shdr), '\x7F');
    const auto add = [&](const char* name, const std::string& content) {
      Elf64_Shdr section{};
      section.sh_name = static_cast<Elf64_Word>(names.find(name));
      section.sh_type = SHT_PROGBITS;
      section.sh_offset = add_text(content);
      section.sh_size = content.size();
      table += text_of(section);
    };
    add(".debug_str", plan.debug);
    add(".comment", plan.comment);
    add(".shstrtab", names);
    header.e_shoff = add_text(table);
    header.e_shentsize = sizeof(Elf64_Shdr);
    header.e_shnum = 4;
    header.e_shstrndx = 3;
  }

  std::string bytes_ = std::string(sizeof(Elf64_Ehdr) + 3 * sizeof(Elf64_Phdr), '\0');
  std::string names_ = std::string(1, '\0');
  std::string dynamic_;
};

inline std::string made_elf(const ElfPlan& plan) { return ElfMaker(plan).bytes(); }

}  // namespace kubeloop::test
