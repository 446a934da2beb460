#include "client.h"

#include "priori.h"
#include "text.h"

#include <math.h>
#include <stdlib.h>

static PrioriSession *session;
static json_t *last_result;
static const char *setup_script, *last_script;

static void store_result(void *data, PrioriOutputKind kind, const char *text) {
    (void)data, (void)kind;
    json_decref(last_result);
    last_result = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
}

static PrioriStyle select_json(void *data, PrioriOutputKind kind) {
    (void)data, (void)kind;
    return (PrioriStyle){.json = true};
}

bool start_session(const char *script) {
    if (session)
        priori_destroy_session(session);
    session = priori_create_session(&(PrioriHost){.write = store_result, .get_style = select_json});
    setup_script = script;
    last_script = "";
    return priori_run(session, (PrioriScript){.text = script});
}

const json_t *run_script(const char *script) {
    last_script = script;
    priori_run(session, (PrioriScript){.text = script});
    return last_result;
}

const char *get_reproducer(void) {
    return format_text("%s\n%s", setup_script, last_script);
}

double read_number(const json_t *value) {
    if (json_is_string(value))
        return strtod(json_string_value(value), NULL);
    return json_is_number(value) ? json_number_value(value) : NAN;
}
