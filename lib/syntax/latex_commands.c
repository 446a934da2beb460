// The standard LaTeX commands, and the macros that problem sheets customarily define.
#include "syntax/latex.h"

#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/builtins.h"
#include "syntax/glyphs.h"

#include <string.h>

static const LatexCommand commands[] = {
    {"alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
     "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Sigma Phi Psi Omega exp log ln sin cos "
     "tan sinh cosh tanh arcsin arccos arctan min max logit expit erf Pr P E Var var cov sd mode "
     "median propto in iid indep",
     LATEX_NAME, NULL},
    {"varepsilon eps", LATEX_NAME, "epsilon"},
    {"vartheta", LATEX_NAME, "theta"},
    {"varphi", LATEX_NAME, "phi"},
    {"varrho", LATEX_NAME, "rho"},
    {"ell", LATEX_NAME, "l"},
    {"top intercal", LATEX_NAME, "T"},
    {"infty", LATEX_NAME, "inf"},
    {"varpropto", LATEX_NAME, "propto"},
    {"land wedge cap", LATEX_NAME, "and"},
    {"lor vee cup", LATEX_NAME, "or"},
    {"neg lnot", LATEX_NAME, "not"},
    {"forall", LATEX_NAME, "for"},
    {"sgn sign", LATEX_NAME, "sign"},
    {"EE Ex Expect expect Esp bbE bE", LATEX_NAME, "E"},
    {"PP Prob prob pr bbP bP", LATEX_NAME, "P"},
    {"V VV", LATEX_NAME, "Var"},
    {"Cov", LATEX_NAME, "cov"},
    {"Cor Corr corr", LATEX_NAME, "cor"},
    {"R RR Real Reals real reals bbR bR", LATEX_NAME, "R"},
    {"Z ZZ bbZ", LATEX_NAME, "Z"},
    {"N NN cN calN Nor bbN", LATEX_NAME, "N"},
    {"I II Ind indic indicator Indicator one ones bone bbone bbI 1", LATEX_NAME, "I"},
    {"ind", LATEX_NAME, NULL},
    {"sim thicksim distas dist", LATEX_OPERATOR, "~"},
    {"mid vert Vert given cond |", LATEX_OPERATOR, "|"},
    {"le leq leqslant leqq", LATEX_OPERATOR, "<="},
    {"ge geq geqslant geqq", LATEX_OPERATOR, ">="},
    {"lt textless", LATEX_OPERATOR, "<"},
    {"gt textgreater", LATEX_OPERATOR, ">"},
    {"ne neq", LATEX_OPERATOR, "!="},
    {"equiv coloneqq triangleq defeq doteq", LATEX_OPERATOR, "="},
    {"approx simeq", LATEX_OPERATOR, "≈"},
    {"pm", LATEX_OPERATOR, "±"},
    {"times cdot ast", LATEX_OPERATOR, "*"},
    {"div", LATEX_OPERATOR, "/"},
    {"colon", LATEX_OPERATOR, ":"},
    {"%", LATEX_OPERATOR, NULL},
    {"ldots dots cdots dotsc dotsb hdots", LATEX_OPERATOR, "..."},
    {"sum", LATEX_OPERATOR, "Σ"},
    {"prod", LATEX_OPERATOR, "∏"},
    {"int", LATEX_OPERATOR, "∫"},
    {"surd", LATEX_OPERATOR, "√"},
    {"choose over", LATEX_OPERATOR, NULL},
    {"{ lbrace", LATEX_OPERATOR, "{"},
    {"} rbrace", LATEX_OPERATOR, "}"},
    {"lbrack", LATEX_OPERATOR, "["},
    {"rbrack", LATEX_OPERATOR, "]"},
    {"lvert lVert", LATEX_MACRO, "abs("},
    {"lfloor", LATEX_MACRO, "floor("},
    {"lceil", LATEX_MACRO, "ceiling("},
    {"rvert rVert rfloor rceil", LATEX_MACRO, ")"},
    {"abs", LATEX_MACRO, "abs(#1)"},
    {"half", LATEX_MACRO, "\\frac{1}{2}"},
    {"simiid iidsim simind indsim simindep distiid", LATEX_MACRO, "\\iid\\sim"},
    {"( ) [ ] ! / big Big bigg Bigg bigl Bigl biggl Biggl bigr Bigr biggr Biggr bigm Bigm middle "
     "displaystyle textstyle scriptstyle limits nolimits nonumber notag noindent item hfill small "
     "tiny scriptsize footnotesize large Large normalsize negthinspace allowbreak xspace centering",
     LATEX_IGNORED, NULL},
    {"label tag end phantom vphantom vspace color", LATEX_ANNOTATION, NULL},
    {", ; : > space thinspace medspace thickspace enspace", LATEX_SPACE, NULL},
    {"quad qquad hspace \\ newline cr", LATEX_SEPARATOR, NULL},
    {"mathbf boldsymbol bm pmb vec underline ensuremath boxed mathop mathrel mathbin", LATEX_FONT,
     NULL},
    {"text textrm textit textbf textsf texttt textsc textup textnormal emph mbox hbox mathrm "
     "mathit mathsf mathtt mathcal mathscr mathfrak mathbb mathbbm mathds Bbb operatorname",
     LATEX_TEXT, NULL},
    {"rm it sf tt bf cal sc em", LATEX_SWITCH, NULL},
    {"bar overline widebar", LATEX_ACCENT, "bar"},
    {"hat widehat", LATEX_ACCENT, "hat"},
    {"tilde widetilde", LATEX_ACCENT, "tilde"},
    {"frac dfrac tfrac cfrac nicefrac sfrac", LATEX_FRACTION, NULL},
    {"binom dbinom tbinom", LATEX_BINOMIAL, NULL},
    {"overset stackrel underset", LATEX_STACK, NULL},
    {"sqrt", LATEX_ROOT, NULL},
    {"left right mleft mright", LATEX_DELIMITER, NULL},
    {"begin", LATEX_ENVIRONMENT, NULL},
};

const LatexCommand *find_latex_command(const char *name) {
    for (int k = 0; k < LENGTH(commands); k++)
        if (string_is_one_of(name, commands[k].names))
            return &commands[k];
    return NULL;
}

bool is_latex_word(const char *word, bool in_group) {
    enum { MAX_PRODUCT_LETTERS = 3 };
    static const char functions[] =
        "sum prod mean var Var sd cov Cov cor count mode median pdf pmf "
        "SD cdf hpd new Pr iid ind inf Inf";
    static const char keywords[] = "on for at in to and or not if is are be of the let Let mle why "
                                   "all off vs sf dt pt qt df pf qf has";
    Builtin builtin;
    size_t length = strlen(word);
    if (is_letter_name(word) || word[strcspn(word, "0123456789_.")] ||
        builtin_find(word, &builtin) || string_is_one_of(word, functions) ||
        (length > 3 && string_is_one_of(word + length - 3, "bar hat")))
        return true;
    return !in_group && (length > MAX_PRODUCT_LETTERS || string_is_one_of(word, keywords));
}
