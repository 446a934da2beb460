// Loads FLINT 2.9 and Arb on first use where they are shared libraries. The dynamic linker binds
// all 10,000 symbols of FLINT and its dependencies at once, which takes several times as long as
// the rest of start-up, and many sessions call neither library.
//
// Each function that is used has a forwarding definition here, so the linker drops the libraries.
// If one is missing, its library is linked as usual, and only start-up is slower.
#include "expr/flint.h"

#include "runtime/error.h"
#include "runtime/memory.h"

#include <stdlib.h>
#include <string.h>

static void *allocate_memory(size_t size) {
    return memory_realloc(NULL, size);
}

// By default FLINT aborts when an allocation fails.
static void install_allocator(void) {
    __flint_set_memory_functions(allocate_memory, memory_calloc, memory_realloc, free);
}

Expr ex_from_fmpq(const fmpq_t value) {
    mpq_t converted;
    mpq_init(converted);
    fmpq_get_mpq(converted, value);
    return ex_consume_rational(converted);
}

void ex_to_fmpq(fmpq_t value, Expr number) {
    fmpq_set_mpq(value, EX_GET_RATIONAL(number));
}

#if __FLINT_VERSION == 2 && __FLINT_VERSION_MINOR == 9 && defined(__linux__)

#include <dlfcn.h>

static void *flint_library, *arb_library;

bool load_flint(void) {
    if (flint_library)
        return true;
    flint_library = dlopen("libflint.so.17", RTLD_LAZY);
    if (!flint_library) {
        set_io_error("This calculation requires the FLINT library: %s.", dlerror());
        return set_error_hint("On Debian or Ubuntu, install libflint17.");
    }
    install_allocator();
    return true;
}

bool load_arb(void) {
    if (!load_flint())
        return false;
    arb_library = arb_library ? arb_library : dlopen("libflint-arb.so.2", RTLD_LAZY);
    arb_library = arb_library ? arb_library : dlopen("libarb.so.2", RTLD_LAZY);
    if (arb_library)
        return true;
    set_io_error("Evaluating a constant requires the Arb library: %s.", dlerror());
    return set_error_hint("On Debian or Ubuntu, install libflint-arb2.");
}

// Stores the address of the function `name` in the function pointer at `slot`.
static void find_function(void *slot, const char *name) {
    void *function = dlsym(arb_library ? arb_library : flint_library, name);
    memcpy(slot, &function, sizeof function);
}

// NOLINTBEGIN: the names and parameters are those of the libraries' headers.
#define DEFINE_FORWARDER(type, name, parameters, statement)                                        \
    type name parameters {                                                                         \
        static type(*function) parameters;                                                         \
        if (!function)                                                                             \
            find_function(&function, #name);                                                       \
        statement;                                                                                 \
    }
#define FORWARD(type, name, parameters, args)                                                      \
    DEFINE_FORWARDER(type, name, parameters, return function args)
#define FORWARD_VOID(name, parameters, args) DEFINE_FORWARDER(void, name, parameters, function args)
#define FORWARD_UNARY(name) FORWARD_VOID(name, (arb_t a, const arb_t b, slong c), (a, b, c))
#define FORWARD_BINARY(name)                                                                       \
    FORWARD_VOID(name, (arb_t a, const arb_t b, const arb_t c, slong d), (a, b, c, d))

FORWARD_UNARY(arb_acos)
FORWARD_UNARY(arb_asin)
FORWARD_UNARY(arb_atan)
FORWARD_UNARY(arb_cos)
FORWARD_UNARY(arb_cos_pi)
FORWARD_UNARY(arb_cosh)
FORWARD_UNARY(arb_digamma)
FORWARD_UNARY(arb_exp)
FORWARD_UNARY(arb_floor)
FORWARD_UNARY(arb_gamma)
FORWARD_UNARY(arb_hypgeom_erf)
FORWARD_UNARY(arb_hypgeom_erfc)
FORWARD_UNARY(arb_hypgeom_erfcinv)
FORWARD_UNARY(arb_lgamma)
FORWARD_UNARY(arb_log)
FORWARD_UNARY(arb_mul_2exp_si)
FORWARD_UNARY(arb_rgamma)
FORWARD_UNARY(arb_sin)
FORWARD_UNARY(arb_sinh)
FORWARD_UNARY(arb_tan)
FORWARD_UNARY(arb_tanh)
FORWARD_UNARY(arb_zeta)
FORWARD_BINARY(arb_add)
FORWARD_BINARY(arb_addmul)
FORWARD_BINARY(arb_div)
FORWARD_BINARY(arb_hurwitz_zeta)
FORWARD_BINARY(arb_mul)
FORWARD_BINARY(arb_pow)
FORWARD_BINARY(arb_sub)
FORWARD_BINARY(arb_union)
FORWARD_VOID(_arf_demote, (arf_t a), (a))
FORWARD_VOID(arb_abs, (arb_t a, const arb_t b), (a, b))
FORWARD_VOID(arb_add_error, (arb_t a, const arb_t b), (a, b))
FORWARD_VOID(arb_add_error_2exp_si, (arb_t a, slong b), (a, b))
FORWARD_VOID(arb_add_fmpz, (arb_t a, const arb_t b, const fmpz_t c, slong d), (a, b, c, d))
FORWARD_VOID(arb_add_si, (arb_t a, const arb_t b, slong c, slong d), (a, b, c, d))
FORWARD_VOID(arb_clear, (arb_t a), (a))
FORWARD_VOID(arb_const_e, (arb_t a, slong b), (a, b))
FORWARD_VOID(arb_const_euler, (arb_t a, slong b), (a, b))
FORWARD_VOID(arb_const_pi, (arb_t a, slong b), (a, b))
FORWARD_VOID(arb_fmpz_div_fmpz, (arb_t a, const fmpz_t b, const fmpz_t c, slong d), (a, b, c, d))
FORWARD_VOID(arb_get_abs_ubound_arf, (arf_t a, const arb_t b, slong c), (a, b, c))
FORWARD_VOID(arb_indeterminate, (arb_t a), (a))
FORWARD_VOID(arb_mul_si, (arb_t a, const arb_t b, slong c, slong d), (a, b, c, d))
FORWARD_VOID(arb_neg, (arb_t a, const arb_t b), (a, b))
FORWARD_VOID(arb_one, (arb_t a), (a))
FORWARD_VOID(arb_pow_fmpz, (arb_t a, const arb_t b, const fmpz_t c, slong d), (a, b, c, d))
FORWARD_VOID(arb_set, (arb_t a, const arb_t b), (a, b))
FORWARD_VOID(arb_set_d, (arb_t a, double b), (a, b))
FORWARD_VOID(arb_set_fmpz, (arb_t a, const fmpz_t b), (a, b))
FORWARD_VOID(arb_set_si, (arb_t a, slong b), (a, b))
FORWARD_VOID(arb_sgn, (arb_t a, const arb_t b), (a, b))
FORWARD_VOID(arb_sqrt_ui, (arb_t a, ulong b, slong c), (a, b, c))
FORWARD_VOID(arb_sub_fmpz, (arb_t a, const arb_t b, const fmpz_t c, slong d), (a, b, c, d))
FORWARD_VOID(arb_zero, (arb_t a), (a))
FORWARD_VOID(mag_set_d, (mag_t a, double b), (a, b))
FORWARD(double, arf_get_d, (const arf_t a, arf_rnd_t b), (a, b))
FORWARD(double, mag_get_d, (const mag_t a), (a))
FORWARD(int, arb_contains_int, (const arb_t a), (a))
FORWARD(int, arb_contains_zero, (const arb_t a), (a))
FORWARD(int, arb_get_unique_fmpz, (fmpz_t a, const arb_t b), (a, b))
FORWARD(int, arb_gt, (const arb_t a, const arb_t b), (a, b))
FORWARD(int, arb_is_finite, (const arb_t a), (a))
FORWARD(int, arb_is_negative, (const arb_t a), (a))
FORWARD(int, arb_is_nonpositive, (const arb_t a), (a))
FORWARD(int, arb_is_positive, (const arb_t a), (a))
FORWARD(int, arb_le, (const arb_t a, const arb_t b), (a, b))
FORWARD(int, arb_lt, (const arb_t a, const arb_t b), (a, b))
FORWARD(int, arf_cmp, (const arf_t a, const arf_t b), (a, b))
FORWARD(int, arf_cmpabs_2exp_si, (const arf_t a, slong b), (a, b))
FORWARD(int, arf_equal, (const arf_t a, const arf_t b), (a, b))
FORWARD(int, arf_is_int, (const arf_t a), (a))
FORWARD(int, mag_cmp, (const mag_t a, const mag_t b), (a, b))
FORWARD(int, mag_cmp_2exp_si, (const mag_t a, slong b), (a, b))
FORWARD(slong, arb_rel_error_bits, (const arb_t a), (a))

FORWARD_VOID(__flint_set_memory_functions,
             (void *(*a)(size_t), void *(*b)(size_t, size_t), void *(*c)(void *, size_t),
              void (*d)(void *)),
             (a, b, c, d))
FORWARD_VOID(_fmpz_clear_mpz, (fmpz a), (a))
FORWARD_VOID(arith_bernoulli_number, (fmpq_t a, ulong b), (a, b))
FORWARD_VOID(fmpq_mpoly_factor_clear, (fmpq_mpoly_factor_t a, const fmpq_mpoly_ctx_t b), (a, b))
FORWARD_VOID(fmpq_mpoly_factor_init, (fmpq_mpoly_factor_t a, const fmpq_mpoly_ctx_t b), (a, b))
FORWARD_VOID(fmpq_mpoly_get_term_coeff_fmpq,
             (fmpq_t a, const fmpq_mpoly_t b, slong c, const fmpq_mpoly_ctx_t d), (a, b, c, d))
FORWARD_VOID(fmpq_mpoly_get_term_exp_si,
             (slong * a, const fmpq_mpoly_t b, slong c, const fmpq_mpoly_ctx_t d), (a, b, c, d))
FORWARD_VOID(fmpq_mpoly_push_term_fmpq_ui,
             (fmpq_mpoly_t a, const fmpq_t b, const ulong *c, const fmpq_mpoly_ctx_t d),
             (a, b, c, d))
FORWARD_VOID(fmpq_mpoly_reduce, (fmpq_mpoly_t a, const fmpq_mpoly_ctx_t b), (a, b))
FORWARD_VOID(fmpz_get_mpz, (mpz_t a, const fmpz_t b), (a, b))
FORWARD_VOID(fmpz_mpoly_clear, (fmpz_mpoly_t a, const fmpz_mpoly_ctx_t b), (a, b))
FORWARD_VOID(fmpz_mpoly_combine_like_terms, (fmpz_mpoly_t a, const fmpz_mpoly_ctx_t b), (a, b))
FORWARD_VOID(fmpz_mpoly_ctx_clear, (fmpz_mpoly_ctx_t a), (a))
FORWARD_VOID(fmpz_mpoly_ctx_init, (fmpz_mpoly_ctx_t a, slong b, const ordering_t c), (a, b, c))
FORWARD_VOID(fmpz_mpoly_init, (fmpz_mpoly_t a, const fmpz_mpoly_ctx_t b), (a, b))
FORWARD_VOID(fmpz_mpoly_sort_terms, (fmpz_mpoly_t a, const fmpz_mpoly_ctx_t b), (a, b))
FORWARD_VOID(fmpz_set_mpz, (fmpz_t a, const mpz_t b), (a, b))
FORWARD(flint_bitcnt_t, fmpz_bits, (const fmpz_t a), (a))
FORWARD(int, fmpz_equal, (const fmpz_t a, const fmpz_t b), (a, b))
FORWARD(int, fmpq_mpoly_factor,
        (fmpq_mpoly_factor_t a, const fmpq_mpoly_t b, const fmpq_mpoly_ctx_t c), (a, b, c))
FORWARD(int, fmpq_mpoly_factor_make_integral, (fmpq_mpoly_factor_t a, const fmpq_mpoly_ctx_t b),
        (a, b))
// NOLINTEND

#else

bool load_flint(void) {
    install_allocator();
    return true;
}

bool load_arb(void) {
    return load_flint();
}

#endif
