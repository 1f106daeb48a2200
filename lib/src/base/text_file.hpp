#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace kubeloop::detail {

/// The bytes of a file or a pipe. Throws Error, naming the path and the cause, also when there are
/// more than `limit` of them.
std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// The same for the rest of an open stream, which messages call `name`.
std::string read_stream(std::FILE* stream, std::string_view name, std::size_t limit);

/// Text as editors and shells save it, in UTF-8: drops a byte order mark and converts UTF-16.
/// Other bytes pass unchanged. Throws DecodeError for broken UTF-16.
std::string decode_text(std::string bytes);

/// `text` with every line, the last one too, ending in a line feed. The marks that `cat` leaves at
/// the start of a line when it joins files are dropped.
std::string normalize_lines(std::string_view text);

}  // namespace kubeloop::detail
