// Fuzzes the LaTeX reader and the grammar. Nothing is evaluated, so it runs far more inputs per
// second than `statements` does.
#include "common.h"
#include "runtime/error.h"
#include "runtime/heap.h"
#include "runtime/string_buffer.h"
#include "syntax/script.h"
#include "syntax/statement.h"

#include <assert.h>
#include <string.h>

static bool has_name(const void *data, NameKind kind, const char *name) {
    (void)data;
    static const char *const names[] = {
        [NAME_DEFINED] = "X y n p theta sigma",
        [NAME_OBSERVED] = "X y",
        [NAME_INDEXED] = "X",
        [NAME_FAMILY] = "N Normal Be Beta Bin Binomial Ga Gamma InvGamma Exp Pois U Unif Uniform t",
        [NAME_HYPHENATED] = "Inverse-Gamma",
        [NAME_PARAMETER] = "p theta sigma",
        [NAME_REPARAMETERIZED] = "sigma",
        [NAME_ASSIGNABLE] = "X y n",
    };
    return string_is_one_of(name, names[kind]);
}

// Checks that `node` and its descendants are complete, and that their spans lie in their source.
static void validate_node(const AstNode *node) {
    assert(node && node->text);
    assert(node->start >= 0 && node->start <= node->end);
    assert((size_t)node->end <= strlen(node->source));
    for (int k = 0; k < node->count; k++)
        validate_node(node->children[k]);
}

static const Macro *add_macros(const Macro *macros, const AstNode *definitions) {
    for (int k = 0; k < definitions->count; k++) {
        const AstNode *clause = definitions->children[k];
        int parameter_count = *clause->children[0]->text - '0';
        macros = COPY((&(Macro){clause->text, parameter_count, clause->children[1]->text, macros}));
    }
    return macros;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    begin_input();
    ParseScope scope = {.has_name = has_name};
    // The parity of `size` selects between a model with data and a model without.
    if (size % 2)
        scope = (ParseScope){has_name, .has_data = true, .sole_parameter = "theta",
                             .censorable_variable = "y"};
    ScriptCursor cursor = script_create_cursor(string_copy((const char *)data, size), 1);
    for (Statement statement; script_read_statement(&cursor, &statement); error_clear()) {
        const AstNode *node = parse_statement(statement.text, scope);
        assert(node || has_error());
        if (!node || has_error())
            continue;
        validate_node(node);
        if (node->kind == AST_MACROS)
            scope.macros = add_macros(scope.macros, node);
    }
    end_input();
    return 0;
}
