#include "observe/access_review.hpp"

#include <openssl/sha.h>

#include <array>
#include <kubeloop/api/authentication/v1.hpp>
#include <kubeloop/api/authorization/v1.hpp>
#include <kubeloop/loop/timeout.hpp>

#include "base/ascii.hpp"
#include "base/quote.hpp"
#include "base/utf8.hpp"
#include "observe/pages.hpp"

namespace kubeloop::detail {
namespace {

using api::authentication::v1::TokenReview;
using api::authorization::v1::SubjectAccessReview;

std::string bearer_token_in(const Headers& headers) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = headers.get("Authorization").value_or("");
  if (!equal_ignoring_case(value.substr(0, scheme.size()), scheme) || !is_utf8(value)) return {};
  return std::string(
      value.substr(std::min(value.find_first_not_of(' ', scheme.size()), value.size())));
}

class AccessReview final : public RoundTripper {
 public:
  AccessReview(Client client, std::shared_ptr<RoundTripper> next)
      : client_(std::move(client)), next_(std::move(next)) {}

  Task<HttpResponse> round_trip(HttpRequest request) override {
    const TextReply verdict =
        co_await judge(bearer_token_in(request.headers), std::string(path_in(request.target)));
    if (verdict.status == 200) co_return co_await next_->round_trip(std::move(request));
    HttpResponse refusal = text_response(verdict);
    if (refusal.status == 401) refusal.headers.set("WWW-Authenticate", "Bearer");
    co_return refusal;
  }

 private:
  /// Tokens are kept only as digests.
  using Question = std::pair<std::array<unsigned char, SHA256_DIGEST_LENGTH>, std::string>;
  struct Answer {
    TextReply verdict;
    TimePoint until;
  };

  Task<TextReply> judge(std::string token, std::string path) {
    if (token.empty()) co_return TextReply{401, "send a bearer token\n"};
    Question question{{}, path};
    SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
           question.first.data());
    if (const auto known = answers_.find(question);
        known != answers_.end() && client_.loop().now() < known->second.until) {
      co_return known->second.verdict;
    }
    try {
      TextReply verdict =
          co_await with_timeout(std::chrono::seconds(10), ask(std::move(token), std::move(path)));
      remember(question, verdict);
      co_return verdict;
    } catch (const Error& error) {
      client_.options().log.error("cannot review a request for metrics", {{"error", error.what()}});
      co_return TextReply{500, "the token could not be reviewed: see the operator's log\n"};
    }
  }

  Task<TextReply> ask(std::string token, std::string path) {
    TokenReview who{.spec = {.token = std::move(token)}};
    who = co_await client_.resource<TokenReview>().create(who);
    if (!who.status.authenticated) co_return TextReply{401, "the cluster refuses this token\n"};

    const auto& user = who.status.user;
    SubjectAccessReview may{.spec = {.non_resource_attributes = {{.path = path, .verb = "get"}},
                                     .user = user.username,
                                     .groups = user.groups,
                                     .extra = user.extra,
                                     .uid = user.uid}};
    may = co_await client_.resource<SubjectAccessReview>().create(may);
    if (may.status.allowed) co_return TextReply{};
    co_return TextReply{403, quote(user.username) + " needs a ClusterRole with the verb get on " +
                                 "the nonResourceURL " + quote(path) + '\n'};
  }

  void remember(const Question& question, const TextReply& verdict) {
    constexpr std::size_t most_answers = 1000;
    const TimePoint now = client_.loop().now();
    if (answers_.size() >= most_answers) {
      // A flood of bad tokens must not push the good ones out.
      std::erase_if(answers_, [now](const auto& known) {
        return known.second.until <= now || known.second.verdict.status != 200;
      });
      if (answers_.size() >= most_answers) return;
    }
    answers_.insert_or_assign(
        question, Answer{verdict, now + std::chrono::seconds(verdict.status == 200 ? 60 : 10)});
  }

  Client client_;
  std::shared_ptr<RoundTripper> next_;
  std::map<Question, Answer> answers_;
};

}  // namespace

std::shared_ptr<RoundTripper> review_access(Client client, std::shared_ptr<RoundTripper> next) {
  return std::make_shared<AccessReview>(std::move(client), std::move(next));
}

}  // namespace kubeloop::detail
