// The catalogue of built-in families. The name index is built on first use, and each definition is
// parsed when its family is first requested.
#include "distribution/family_definition.h"

#include "distribution/multivariate.h"
#include "distribution/vector_families.h"
#include "runtime/budget.h"
#include "runtime/embedded.h"
#include "runtime/heap.h"

#include <ctype.h>
#include <string.h>

static const char catalogue_directory[] = "lib/distribution/catalogue/";
static const char family_keyword[] = "\nfamily ";

typedef struct {
    const char *file; // the file name indicates the kind of support of its families
    const char *text; // the definition, starting at the family name
    const Family *family;
    const Family *outline; // see family_find_next
} CatalogueEntry;

// A name or an alias of a family.
typedef struct {
    const char *text; // ends as get_name_length says
    int entry_index;
} FamilyName;

static struct {
    int count, name_count;
    CatalogueEntry *entries;
    FamilyName *names;
} catalogue;

static size_t get_name_length(const char *text) {
    return strcspn(text, ", \n(");
}

static void add_entry(CatalogueEntry entry) {
    for (const char *name = entry.text; *name != '('; name += strspn(name, ", \n")) {
        APPEND(catalogue.names, catalogue.name_count, (FamilyName){name, catalogue.count});
        name += get_name_length(name);
    }
    APPEND(catalogue.entries, catalogue.count, entry);
}

static void build_catalogue_index(void) {
    if (catalogue.count)
        return;
    heap_add_root(&catalogue, sizeof catalogue);
    for (const EmbeddedFile *file = embedded_files; file->path; file++) {
        if (!string_starts_with(file->path, catalogue_directory))
            continue;
        for (const char *match = strstr(file->text, family_keyword); match;
             match = strstr(match + 1, family_keyword))
            add_entry((CatalogueEntry){file->path + strlen(catalogue_directory),
                                       .text = match + strlen(family_keyword)});
    }
}

int family_get_count(void) {
    build_catalogue_index();
    return catalogue.count;
}

const char *family_get_name(int index) {
    build_catalogue_index();
    const char *text = catalogue.entries[index].text;
    return string_copy(text, get_name_length(text));
}

// Returns the family that the definition of `entry` gives up to `end`, which may be NULL.
static const Family *parse_definition(const CatalogueEntry *entry, const char *end) {
    const char *start = entry->text - strlen(family_keyword);
    const char *source = string_copy(start, end ? (size_t)(end - start) : strlen(start));
    const AstNode *statement = parse_statement(source, (ParseScope){0});
    return statement ? family_define(statement) : NULL;
}

static void parse_entry(void *data) {
    CatalogueEntry *entry = data;
    entry->family = parse_definition(entry, strstr(entry->text, "\n\n"));
}

static void parse_outline(void *data) {
    CatalogueEntry *entry = data;
    const char *end = strstr(entry->text, "\n\n"), *properties = strstr(entry->text, "\n    with ");
    entry->outline =
        entry->family
            ? entry->family
            : parse_definition(entry, properties && (!end || properties < end) ? properties : end);
}

const Family *family_get(int index) {
    build_catalogue_index();
    CatalogueEntry *entry = &catalogue.entries[index];
    if (!entry->family)
        run_uninterruptible(parse_entry, entry);
    return entry->family;
}

static bool matches_family_name(const char *word, const char *name) {
    const char *end = name + get_name_length(name);
    for (;; word++, name++) {
        word += strspn(word, "-_'");
        name += strspn(name, "-_'");
        if (!*word || name >= end)
            return !*word && name >= end;
        if (tolower((unsigned char)*word) != tolower((unsigned char)*name))
            return false;
    }
}

bool family_has_name(const Family *family, const char *name) {
    for (int k = 0; k < family->alias_count; k++)
        if (matches_family_name(name, family->aliases[k]))
            return true;
    return matches_family_name(name, family->name);
}

const Family *family_find(const char *name) {
    build_catalogue_index();
    int initial = tolower((unsigned char)name[strspn(name, "-_'")]);
    for (int k = 0; k < catalogue.name_count; k++) {
        FamilyName known = catalogue.names[k];
        if (tolower((unsigned char)*known.text) == initial && matches_family_name(name, known.text))
            return family_get(known.entry_index);
    }
    if (family_has_name(get_dirichlet_family(), name))
        return get_dirichlet_family();
    return family_has_name(get_multinomial_family(), name) ? get_multinomial_family()
                                                           : find_multivariate_family(name);
}

static bool file_matches_support(const char *file, Range support) {
    bool unbounded_below = ex_is_infinite(support.lo), unbounded_above = ex_is_infinite(support.hi);
    if (support.is_integer)
        return strstr(file, unbounded_above ? "counts" : "finite");
    if (unbounded_below)
        return unbounded_above && strstr(file, "real");
    if (ex_is_zero(support.lo) && unbounded_above)
        return strstr(file, "positive");
    bool unit = ex_is_zero(support.lo) && ex_is_one(support.hi);
    return strstr(file, "interval") || (unit && strstr(file, "unit"));
}

// Most candidates do not match, so only their arguments and density are parsed. For the other
// properties, pass the name to family_find.
const Family *family_find_next(Range support, int *cursor) {
    while (*cursor < family_get_count()) {
        CatalogueEntry *entry = &catalogue.entries[(*cursor)++];
        if (!file_matches_support(entry->file, support))
            continue;
        if (!entry->outline)
            run_uninterruptible(parse_outline, entry);
        return entry->outline;
    }
    return NULL;
}

static const char *convert_to_lowercase(const char *word) {
    StringBuffer text = {0};
    for (; *word; word++)
        buffer_append_char(&text, (char)tolower((unsigned char)*word));
    return buffer_get_string(&text);
}

const char *family_suggest_name(const char *word) {
    const char *extra_names[] = {"Dirichlet", "Multinomial", "MultivariateNormal",
                                 "Wishart",   "InvWishart",  "Discrete",
                                 "Point"};
    int builtin_count = family_get_count(), count = builtin_count + LENGTH(extra_names);
    const char **names = NEW_ARRAY(const char *, count), **lowercase = COPY_ARRAY(names, count, 0);
    for (int k = 0; k < count; k++) {
        names[k] = k < builtin_count ? family_get_name(k) : extra_names[k - builtin_count];
        lowercase[k] = convert_to_lowercase(names[k]);
    }
    const char *nearest = string_find_nearest(convert_to_lowercase(word), lowercase, count);
    for (int k = 0; nearest && k < count; k++)
        if (string_equals(lowercase[k], nearest))
            return islower((unsigned char)*word) ? lowercase[k] : names[k];
    return NULL;
}

bool is_family_name(const char *word) {
    return family_find(word) != NULL;
}
