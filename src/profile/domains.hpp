#pragma once

#include <string>
#include <vector>

#include "profile/filter.hpp"
#include "profile/windows.hpp"

namespace markovkit::detail::profile {

/// A profile in every form that a search needs.
struct Scorer {
  explicit Scorer(const Profile& profile);

  const ProfileParameters& model;
  std::string consensus;
  Array<double> odds;
  Stripes ahead;
  Stripes behind;
  UngappedFilter filter;
};

/// For each residue of a part of a target, the posterior probability that it lies in a domain,
/// given that all the domains are in that part.
std::vector<float> occupancy(const Scorer& scorer, Codes part, std::size_t target_length,
                             Workers& workers);

struct Domains {
  /// Without their E-values.
  std::vector<ProfileDomain> found;
  /// The bias of the whole target.
  double bias = 0;
};

/// Without `correct`, every bias is zero. `best` is the window with the best path.
Domains find_domains(const Scorer& scorer, const Windows& windows, Range best, bool correct,
                     Workers& workers);

}  // namespace markovkit::detail::profile
