// The customary spellings of the names of families and of future observations.
#include "syntax/lexer.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/glyphs.h"

#include <string.h>

const char *expand_family_abbreviation(const char *word) {
    static const char *const families[][2] = {
        {"Multinomial", "multinom multi mult mn"},
        {"Binomial", "bi bino"},
        {"Bernoulli", "bernouilli binary br"},
        {"Beta", "bet"},
        {"Normal", "nor normale"},
        {"Poisson", "poiss pn"},
        {"InvGamma", "invgam invga iga igam"},
        {"InvChiSquare",
         "invchisquared inversechisquared scaledinversechisquare scaleinvchisquare"},
        {"LogNormal", "logn lognorm"},
        {"NegBinomial", "nbin negbi neg"},
        {"Weibull", "wei weib"},
        {"Laplace", "lap"},
        {"Uniform", "un uni"},
    };
    const char *letters = extract_lowercase_letters(word);
    for (int k = 0; strlen(letters) == strlen(word) && k < LENGTH(families); k++)
        if (string_is_one_of(letters, families[k][1]))
            return families[k][0];
    return word;
}

bool is_new_observation_name(const char *name) {
    return *name && string_is_one_of(name + 1, "tilde _new _star _n+1");
}

bool is_multinomial_name(const char *word) {
    return string_equals(extract_lowercase_letters(expand_family_abbreviation(word)),
                         "multinomial");
}
