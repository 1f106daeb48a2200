#include "webhook/review_document.hpp"

#include "object/json_decoder.hpp"
#include "object/json_text.hpp"

namespace kubeloop::detail {

ReviewDocument::ReviewDocument(std::string_view text) : text_bytes_(text.size()) {
  DecodedSize size("the review", max_bytes);
  json_ = parse_json_within(text, size);
  count(size.bytes());
}

std::shared_ptr<void> ReviewDocument::decode(const TypeTable& table, const Json& part) {
  std::shared_ptr<void> value = table.make();
  count(decode_json_document(table, part, value.get()));
  return value;
}

// The document and a struct each hold all of the text.
void ReviewDocument::count(std::size_t bytes) {
  bytes_ += bytes;
  held_.raise_to(excess_of(bytes_, 2 * text_bytes_), "the review");
}

}  // namespace kubeloop::detail
