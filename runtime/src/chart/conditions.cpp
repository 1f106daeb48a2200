#include "chart/conditions.hpp"

#include <algorithm>
#include <bit>
#include <kubeloop/base/error.hpp>
#include <utility>

namespace kubeloop::detail::chart {
namespace {

/// True where the questions of `asked` have the answers of `wanted`.
struct Conjunction {
  unsigned asked = 0;
  unsigned wanted = 0;

  bool operator()(Answers answers) const { return (answers & asked) == wanted; }
};

/// One with the fewest questions that takes in the first of `yes`. Of those, the one that takes in
/// most, and then the one with the fewest negations.
Conjunction shortest_conjunction(std::size_t questions, const std::vector<Answers>& yes,
                                 const std::vector<Answers>& no) {
  for (int size = 1; std::cmp_less_equal(size, questions); ++size) {
    Conjunction best;
    std::pair<std::ptrdiff_t, int> best_merit{0, 0};
    for (unsigned asked = 1; asked < 1U << questions; ++asked) {
      if (std::popcount(asked) != size) continue;
      const Conjunction candidate{asked, yes.front() & asked};
      if (std::ranges::any_of(no, candidate)) continue;
      const std::pair merit(std::ranges::count_if(yes, candidate), std::popcount(candidate.wanted));
      if (merit <= best_merit) continue;
      best = candidate;
      best_merit = merit;
    }
    if (best.asked != 0) return best;
  }
  throw Error("the same values give different objects, so no chart can be written");
}

std::string helm_call(std::string function, const std::vector<std::string>& operands) {
  for (const std::string& operand : operands) {
    function += operand.find(' ') == std::string::npos ? ' ' + operand : " (" + operand + ')';
  }
  return function;
}

std::string helm_junction(const char* function, const std::vector<std::string>& operands) {
  return operands.size() == 1 ? operands.front() : helm_call(function, operands);
}

}  // namespace

std::string condition_for(const std::vector<std::string>& questions, std::vector<Answers> yes,
                          const std::vector<Answers>& no) {
  std::vector<std::string> alternatives;
  while (!yes.empty()) {
    const Conjunction found = shortest_conjunction(questions.size(), yes, no);
    std::erase_if(yes, found);
    std::vector<std::string> terms;
    for (std::size_t index = 0; index < questions.size(); ++index) {
      const unsigned bit = 1U << index;
      if ((found.asked & bit) == 0) continue;
      terms.push_back((found.wanted & bit) != 0 ? questions[index]
                                                : helm_call("not", {questions[index]}));
    }
    alternatives.push_back(helm_junction("and", terms));
  }
  return helm_junction("or", alternatives);
}

}  // namespace kubeloop::detail::chart
