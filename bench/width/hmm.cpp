#include <markovkit/markovkit.hpp>

#include "operations.hpp"

namespace {

namespace mk = markovkit;

const width::Area hmm_area({
    {"hmm-score",
     [](width::Arguments files) -> width::Call {
       const mk::HMM model = mk::load(files[0]);
       const mk::Dataset data = mk::read_data(files[1], model);
       return [=] { model.log_likelihood(data.sequences); };
     }},
});

}  // namespace
