#include <markovkit/any_model.hpp>
#include <markovkit/report.hpp>

#include "operations.hpp"

namespace {

namespace mk = markovkit;

const width::Area interfaces_area({
    {"describe",
     [](width::Arguments files) -> width::Call {
       return [model = mk::load_any(files[0])] { mk::describe(model); };
     }},
    {"report",
     [](width::Arguments files) -> width::Call {
       const mk::AnyModel model = mk::load_any(files[0]);
       if (files.size() == 1) return [=] { mk::report(model).html(); };
       const mk::Dataset data = mk::read_data(files[1], model);
       return [=] { mk::report(model, data.sequences).html(); };
     }},
});

}  // namespace
