#include "session/sliders.h"

#include "distribution/family.h"
#include "eval/program.h"
#include "expr/traversal.h"
#include "inference/exact/posterior.h"
#include "model/observations.h"
#include "plot/scene.h"
#include "report/describe.h"
#include "runtime/heap.h"
#include "runtime/integers.h"
#include "runtime/string_buffer.h"

#include <math.h>
#include <stdlib.h>

// A slider on an argument has at most SIDE_POSITIONS on each side of the declared value.
enum { SIDE_POSITIONS = 40, MAX_COPIES = 20, MAX_COPIED_ROWS = 5000, MAX_SLIDERS = 12 };
// A positive argument ranges over this factor on each side of the declared value.
static const double POSITIVE_RANGE_FACTOR = 30;
// A real argument ranges over at least this many prior standard deviations on each side.
static const double LOCATION_RANGE_SDS = 4;

// The values of one argument: evenly spaced, or in geometric progression if `step` is 0.
typedef struct {
    Expr declared;
    Interval bounds; // exclusive
    double step;
} ArgumentScale;

static double round_to_digits(double value, int digits) {
    return strtod(string_format("%.*e", digits - 1, value), NULL);
}

// Returns the largest of 1, 2 and 5 times a power of 10 that does not exceed `step`.
static double round_step_down(double step) {
    double power = pow(10, floor(log10(step))), ratio = step / power;
    return round_to_digits(power * (ratio >= 5 ? 5 : ratio >= 2 ? 2 : 1), 1);
}

static double compute_scale_value(ArgumentScale scale, int offset) {
    double declared = evaluate_numeric(scale.declared);
    if (scale.step > 0) {
        double step_count = round(declared / scale.step) + offset;
        return round_to_digits(step_count * scale.step, 12);
    }
    double factor = pow(POSITIVE_RANGE_FACTOR, (double)offset / SIDE_POSITIONS);
    return round_to_digits(declared * factor, 2);
}

// Returns how many positions lie within the bounds of `scale` in `direction`, 1 or −1.
static int count_side_positions(ArgumentScale scale, int direction) {
    // The values are monotonic, so the count can be sought from the far end, where it usually is.
    int count = SIDE_POSITIONS;
    for (; count > 0; count--) {
        double value = compute_scale_value(scale, direction * count);
        if (scale.bounds.lo < value && value < scale.bounds.hi)
            break;
    }
    return count;
}

static double evaluate_or_nan(Expr e) {
    return ex_is_valid(e) && ex_is_closed(e) ? evaluate_numeric(e) : NAN;
}

static ArgumentScale choose_scale(const Distribution *dist, int index) {
    const Family *family = dist->family;
    Variable parameter = family->parameters[index];
    Range range = family_substitute_range(family, dist->arguments, parameter.range);
    Range support = dist->variables[0].range;
    Interval bounds = {fmax(evaluate_or_nan(range.lo), -INFINITY),
                       fmin(evaluate_or_nan(range.hi), INFINITY)};
    // A bound of a bounded support only moves inwards, since the likelihood may allow no more.
    Interval support_bounds = {evaluate_or_nan(support.lo), evaluate_or_nan(support.hi)};
    if (isfinite(support_bounds.hi - support_bounds.lo) &&
        (family->variable.range.lo == parameter.symbol ||
         family->variable.range.hi == parameter.symbol))
        bounds = support_bounds;
    ArgumentScale scale = {dist->arguments[index], bounds, 0};
    double value = evaluate_numeric(scale.declared);
    double sd = sqrt(evaluate_or_nan(family_instantiate(dist, family->variance)));
    double half_width = isfinite(sd) && sd > 0 ? LOCATION_RANGE_SDS * sd : fmax(1, fabs(value));
    if (isfinite(bounds.hi - bounds.lo))
        scale.step = round_step_down((bounds.hi - bounds.lo) / SIDE_POSITIONS);
    else if (bounds.lo != 0 || value <= 0)
        scale.step = round_step_down(2 * fmax(half_width, fabs(value) / 2) / SIDE_POSITIONS);
    if (range.is_integer)
        scale.step = fmax(1, round(scale.step));
    return scale;
}

// The sliders so far, and the positions that were requested.
typedef struct {
    SliderList sliders;
    int position_count;
    const int *positions;
} SliderBuilder;

static Slider *add_slider(SliderBuilder *builder, const Message *label, int initial, int maximum) {
    SliderList *list = &builder->sliders;
    int position =
        list->count < builder->position_count ? builder->positions[list->count] : initial;
    position = max_int(0, min_int(position, maximum));
    APPEND(list->items, list->count, (Slider){label, position, maximum, ex_int(position)});
    return &list->items[list->count - 1];
}

static bool has_slider(const Distribution *dist, int index, int slider_count) {
    return slider_count < MAX_SLIDERS && isfinite(evaluate_or_nan(dist->arguments[index]));
}

// Returns the number of arguments of `prior` that could have sliders.
static int count_arguments(const Prior *prior) {
    const Family *family = dist_get_family(prior->dist);
    return family && family->density && prior->dist->dimension == 1 ? family->parameter_count : 0;
}

static void add_argument_slider(SliderBuilder *builder, const Distribution *dist, int index) {
    ArgumentScale scale = choose_scale(dist, index);
    int initial = count_side_positions(scale, -1);
    const Message *label = format_message("$%m$ prior: %s", dist->variables[0].symbol,
                                          dist->family->parameters[index].symbol->name);
    Slider *slider = add_slider(builder, label, initial, initial + count_side_positions(scale, 1));
    slider->value =
        slider->position == initial
            ? scale.declared
            : ex_shortest_decimal(compute_scale_value(scale, slider->position - initial));
}

// Returns whether `model` has several observations, none of them known only by a summary.
static bool can_truncate_data(const Model *model) {
    for (int k = 0; k < model->likelihood_count; k++)
        for (const Observations *data = model->likelihoods[k].observations; data; data = data->next)
            if (data->batch.kind == BATCH_SUMMARY)
                return false;
    return model_count_observations(model) > 1;
}

// Returns whether the data of `model` can be repeated without adding parameters.
static bool can_copy_data(const Model *model) {
    for (int k = 0; k < model->parameter_count; k++)
        if (ex_is_indexed(model->parameters[k].symbol))
            return false;
    return model_has_data(model) && model_count_observations(model) <= MAX_COPIED_ROWS;
}

SliderList list_sliders(const Model *model, int position_count, const int *positions) {
    SliderBuilder builder = {.position_count = position_count, .positions = positions};
    for (const Prior *prior = model->priors; prior < model->priors + model->prior_count; prior++)
        for (int k = 0; k < count_arguments(prior); k++)
            if (has_slider(prior->dist, k, builder.sliders.count))
                add_argument_slider(&builder, prior->dist, k);
    int row_count = (int)model_count_observations(model);
    if (can_truncate_data(model))
        add_slider(&builder, format_message("Observations used"), row_count, row_count);
    if (can_copy_data(model))
        add_slider(&builder, format_message("Copies of the data"), 1, MAX_COPIES);
    return builder.sliders;
}

// Returns `model` with its priors' arguments from `sliders`, and sets `*used_count` to the number
// of those. Sets an error and returns NULL if a prior is invalid.
static const Model *apply_arguments(const Model *model, SliderList sliders, int *used_count) {
    const Model *result = model;
    for (int j = 0; result && j < model->prior_count; j++) {
        Prior prior = model->priors[j];
        const Distribution *dist = prior.dist;
        Expr *arguments = NEW_ARRAY(Expr, count_arguments(&prior) + 1);
        bool is_changed = false;
        for (int k = 0; k < count_arguments(&prior); k++) {
            arguments[k] = has_slider(dist, k, *used_count) ? sliders.items[(*used_count)++].value
                                                            : dist->arguments[k];
            is_changed |= arguments[k] != dist->arguments[k];
        }
        if (!is_changed)
            continue;
        prior.rule = RULE_NONE;
        prior.dist =
            family_create_dist(dist->family, arguments, dist->variables[0].symbol, model->assumed);
        result = prior.dist ? model_set_prior(result, prior) : NULL;
    }
    return result;
}

// Returns `model` with its data `copy_count` times. Sets an error and returns NULL on failure.
static const Model *repeat_data(const Model *model, int copy_count) {
    const Model *result = copy_count ? model : model_truncate_data(model, 0);
    for (int index = 0; index < model->likelihood_count; index++) {
        const Observations **batches = NULL;
        int count = list_batches(model->likelihoods[index].observations, &batches);
        for (int k = count; result && k < count * copy_count; k++)
            result = model_add_batch(result, index, batches[k % count]->batch);
    }
    return result;
}

// Returns NULL if all parameters fit in one plot, and otherwise the first that is not indexed.
static Expr choose_plotted_parameter(const Model *model) {
    Expr first = NULL;
    bool has_joint_plot = model->parameter_count <= 2;
    for (int k = 0; k < model->parameter_count; k++) {
        Expr symbol = model->parameters[k].symbol;
        has_joint_plot &= !ex_is_indexed(symbol);
        first = first || ex_is_indexed(symbol) ? first : symbol;
    }
    return has_joint_plot ? NULL : first;
}

static Plot *build_slider_plot(const Model *model, Interval *window) {
    Scene scene = {0};
    if (!add_model_to_scene(model, choose_plotted_parameter(model), &scene))
        return NULL;
    if (scene.series_count > 0)
        *window = scene.windows[0] = interval_compute_hull(
            *window, choose_plot_window(scene.series, scene.series_count, scene.primary));
    return scene_build_plot(&scene);
}

bool report_slider_model(Report *report, const Model *model, SliderList sliders, Interval *window) {
    int index = 0;
    const Model *moved = apply_arguments(model, sliders, &index);
    if (moved && can_truncate_data(model))
        moved = model_truncate_data(moved, (size_t)sliders.items[index++].position);
    if (moved && can_copy_data(model))
        moved = repeat_data(moved, sliders.items[index].position);
    Plot *plot = moved ? build_slider_plot(moved, window) : NULL;
    if (!plot)
        return false;
    plot_fit_axes(plot);
    if (!isfinite(plot->y.hi - plot->y.lo))
        return set_unable_error("The values are too large to draw.");
    report_add_plot(report, plot);
    return !model_has_data(moved) || describe_update(report, moved);
}
