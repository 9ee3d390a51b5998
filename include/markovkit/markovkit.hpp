#pragma once

#include "markovkit/data_file.hpp"
#include "markovkit/emission/categorical.hpp"
#include "markovkit/emission/gaussian.hpp"
#include "markovkit/emission/gaussian_mixture.hpp"
#include "markovkit/emission/poisson.hpp"
#include "markovkit/fit_hmm.hpp"
#include "markovkit/hmm.hpp"
#include "markovkit/labels.hpp"
#include "markovkit/model_file.hpp"
#include "markovkit/output_file.hpp"
#include "markovkit/results.hpp"
