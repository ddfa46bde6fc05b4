/*
 * The chain's cost against its descriptors. Each backend has a column of panels, and each number of
 * active pairs a line of them. All share their log scales, and none has more than three series.
 */
#include "report.h"
#include "table.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum {
    PANEL_WIDTH = 138,
    PANEL_HEIGHT = 170,
    COLUMN_STEP = PANEL_WIDTH + 10,
    LINE_STEP = PANEL_HEIGHT + 34,
    LEFT = 66,
    TOP = 146,
    LEAST_WIDTH = 720,
    /* Room for a label round the outermost points. */
    SIDE_ROOM = 20,
    HEAD_ROOM = 20,
    FOOT_ROOM = 10,
};

/* The background is opaque, so the chart can be read on a page of the other kind too. */
static const char style[] =
    "<style>\n"
    "text{fill:#1f2328}.page{fill:#fff}.panel{fill:#f3f5f7}.grid{stroke:#d8dee4}\n"
    ".note{fill:#59636e}.eddy{color:#0a63c9}.peer{color:#d1600a}.base{color:#aab2bb}\n"
    ".value{fill:#0a63c9;font-size:11px}\n"
    "polyline{fill:none;stroke:currentColor;stroke-width:2.2}circle{fill:currentColor}\n"
    "polyline.peer{stroke-width:1.5;stroke-dasharray:4 3}polyline.base{stroke-width:5}\n"
    "path.peer{fill:none;stroke:currentColor;stroke-width:1.3}\n"
    "@media(prefers-color-scheme:dark){\n"
    "text{fill:#e6edf3}.page{fill:#0d1117}.panel{fill:#171d26}.grid{stroke:#30363d}\n"
    ".note{fill:#9ba5b0}.eddy{color:#58a6ff}.peer{color:#f5a04a}.base{color:#555f6b}\n"
    ".value{fill:#79b8ff}}\n"
    "</style>\n";

/* In the order of drawing. */
enum series {
    SERIES_BASE,
    SERIES_PEER,
    SERIES_OWN,
    SERIES_COUNT,
};

static const char *const series_classes[] = {"base", "peer", "eddy"};
static const char *const series_names[] = {"eddy's default backend", "the best peer of that kind",
                                           "the panel's backend"};

struct axis {
    double low, high;
};

struct chart {
    FILE *out;
    const struct results *results;
    struct axis fds, cost;
    const struct contender *columns[MAX_CONTENDERS];
    int column_count;
    /* The panel that is being drawn. */
    const struct contender *contender;
    size_t active;
    int left, top;
};

PRINTF_LIKE(2) static void emit(const struct chart *chart, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(chart->out, format, arguments);
    va_end(arguments);
}

static void draw_text(const struct chart *chart, double x, double y, const char *attributes,
                      const char *text)
{
    emit(chart, "<text x='%.1f' y='%.1f' %s>", x, y, attributes);
    for (; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if (byte == '<' || byte == '>' || byte == '&' || byte > '~')
            emit(chart, "&#%d;", byte);
        else
            emit(chart, "%c", byte < ' ' ? ' ' : byte);
    }
    emit(chart, "</text>\n");
}

/* Returns the chain's next row, or its first after NULL. */
static const struct row *next_row(const struct chart *chart, const struct row *row)
{
    const struct results *results = chart->results;
    for (row = row ? row + 1 : results->rows; row < results->rows + results->row_count; row++) {
        if (strcmp(row->workload->name, CHART_WORKLOAD) == 0 && row->figure_count > 0)
            return row;
    }
    return NULL;
}

/* Returns the next larger number of active pairs, or 0. */
static size_t next_active(const struct chart *chart, size_t after)
{
    size_t next = 0;
    for (const struct row *row = NULL; (row = next_row(chart, row));) {
        if (row->active > after && (next == 0 || row->active < next))
            next = row->active;
    }
    return next;
}

static const struct figure *figure_of(const struct row *row, const struct contender *contender,
                                      enum series series)
{
    const struct figure *own = row_figure(row, contender);
    bool is_default = contender->role == ROLE_DEFAULT_BACKEND;
    if (!own || series == SERIES_OWN)
        return own;
    if (series == SERIES_BASE)
        return is_default ? NULL : row_best(row, ROLE_DEFAULT_BACKEND);
    return is_default ? row_best(row, ROLE_PEER) : row_counterpart(row, own);
}

static void widen(struct axis *axis, double value)
{
    axis->low = fmin(axis->low, fmax(value, 1));
    axis->high = fmax(axis->high, fmax(value, 1));
}

/* A peer has a column if it was named, or if none of eddy's backends has one. */
static void add_columns(struct chart *chart, unsigned roles)
{
    const struct contenders *contenders = &chart->results->contenders;
    for (size_t i = 0; i < contenders->count; i++) {
        const struct contender *contender = &contenders->items[i];
        if (!(contender->role & roles) && contender->choice != CHOSEN_BY_NAME)
            continue;
        bool has_figures = false;
        for (const struct row *row = NULL; (row = next_row(chart, row));) {
            for (enum series series = 0; series < SERIES_COUNT; series++) {
                const struct figure *figure = figure_of(row, contender, series);
                if (!figure)
                    continue;
                has_figures = true;
                widen(&chart->fds, (double)row->size);
                widen(&chart->cost, figure->median);
            }
        }
        if (has_figures)
            chart->columns[chart->column_count++] = contender;
    }
}

static double share_of(struct axis axis, double value)
{
    return axis.high > axis.low ? log(fmax(value, 1) / axis.low) / log(axis.high / axis.low) : 0.5;
}

static double x_of(const struct chart *chart, size_t fds)
{
    double share = share_of(chart->fds, (double)fds);
    return chart->left + SIDE_ROOM + ((PANEL_WIDTH - (2 * SIDE_ROOM)) * share);
}

static double y_of(const struct chart *chart, double cost)
{
    double share = 1 - share_of(chart->cost, cost);
    return chart->top + HEAD_ROOM + ((PANEL_HEIGHT - HEAD_ROOM - FOOT_ROOM) * share);
}

static void draw_cost_axis(const struct chart *chart)
{
    for (int power = 0; power <= (int)log10(chart->cost.high) + 1; power++) {
        double cost = pow(10, power);
        double y = y_of(chart, cost);
        if (cost < chart->cost.low || y < chart->top)
            continue;
        char label[WORD_SIZE];
        (void)snprintf(label, sizeof label, "%g", cost / 1000);
        emit(chart, "<path class='grid' d='M%d %.1fh%d'/>\n", chart->left, y, PANEL_WIDTH);
        if (chart->left == LEFT)
            draw_text(chart, LEFT - 6, y + 4, "class='note' text-anchor='end'", label);
    }
}

static void draw_point(const struct chart *chart, const struct row *row,
                       const struct figure *figure, enum series series, bool is_labelled)
{
    double x = x_of(chart, row->size);
    double y = y_of(chart, figure->median);
    if (series == SERIES_OWN)
        emit(chart, "<circle class='eddy' cx='%.1f' cy='%.1f' r='3'>", x, y);
    else
        emit(chart, "<path class='peer' d='M%.1f %.1fm-6 0l6-6 6 6-6 6z'>", x, y);
    emit(chart, "<title>%s: %.0f ns</title></%s>\n", figure->contender->name, figure->median,
         series == SERIES_OWN ? "circle" : "path");
    if (!is_labelled)
        return;
    char label[WORD_SIZE];
    if (row->size % 1000 == 0)
        (void)snprintf(label, sizeof label, "%zuk", row->size / 1000);
    else
        with_commas(row->size, label);
    draw_text(chart, x, chart->top + PANEL_HEIGHT + 14,
              "class='note' font-size='11' text-anchor='middle'", label);
    if (figure->median < 1e4)
        (void)snprintf(label, sizeof label, "%.1f", figure->median / 1000);
    else
        with_commas((size_t)llround(figure->median / 1000), label);
    const struct figure *peer = figure_of(row, chart->contender, SERIES_PEER);
    if (peer && fabs(y - y_of(chart, peer->median)) < (double)HEAD_ROOM)
        y = fmin(y, y_of(chart, peer->median));
    draw_text(chart, x, y - 9, "class='value' text-anchor='middle'", label);
}

static const struct figure *panel_figure(const struct chart *chart, const struct row *row,
                                         enum series series)
{
    return row->active == chart->active ? figure_of(row, chart->contender, series) : NULL;
}

static void draw_series(const struct chart *chart, enum series series)
{
    emit(chart, "<polyline class='%s' points='", series_classes[series]);
    for (const struct row *row = NULL; (row = next_row(chart, row));) {
        const struct figure *figure = panel_figure(chart, row, series);
        if (figure)
            emit(chart, "%.1f,%.1f ", x_of(chart, row->size), y_of(chart, figure->median));
    }
    emit(chart, "'/>\n");

    double free_from = 0;
    for (const struct row *row = NULL; series != SERIES_BASE && (row = next_row(chart, row));) {
        const struct figure *figure = panel_figure(chart, row, series);
        if (!figure)
            continue;
        bool is_labelled = series == SERIES_OWN && x_of(chart, row->size) >= free_from;
        if (is_labelled)
            free_from = x_of(chart, row->size) + (1.6 * (double)SIDE_ROOM);
        draw_point(chart, row, figure, series, is_labelled);
    }
}

static void draw_line_of_panels(struct chart *chart)
{
    char number[WORD_SIZE];
    char title[LABEL_SIZE];
    (void)snprintf(title, sizeof title, "%s active", with_commas(chart->active, number));
    draw_text(chart, -(chart->top + ((double)PANEL_HEIGHT / 2)), 20,
              "transform='rotate(-90)' text-anchor='middle' font-weight='bold'", title);
    for (int i = 0; i < chart->column_count; i++) {
        chart->contender = chart->columns[i];
        chart->left = LEFT + (i * COLUMN_STEP);
        (void)snprintf(title, sizeof title, "%s%s",
                       chart->contender->role & ROLES_EDDY ? "eddy on " : "",
                       chart->contender->name);
        if (chart->top == TOP)
            draw_text(chart, chart->left + ((double)PANEL_WIDTH / 2), TOP - 9,
                      "text-anchor='middle' font-weight='bold'", title);
        emit(chart, "<rect class='panel' x='%d' y='%d' width='%d' height='%d'/>\n", chart->left,
             chart->top, PANEL_WIDTH, PANEL_HEIGHT);
        draw_cost_axis(chart);
        for (enum series series = 0; series < SERIES_COUNT; series++)
            draw_series(chart, series);
    }
}

static void draw_heading(const struct chart *chart)
{
    const struct results *results = chart->results;
    char line[2 * NAME_LIST_SIZE];
    draw_text(chart, LEFT, 26, "font-size='17' font-weight='bold'",
              "Microseconds of CPU to pass a byte along a chain of socket pairs");
    draw_text(chart, LEFT, 46, "", "Less is better. All panels have the same log scales.");
    (void)snprintf(line, sizeof line, "%s; %s", results->machine.kernel, results->machine.cpu);
    draw_text(chart, LEFT, 64, "class='note'", line);
    draw_text(chart, LEFT, 81, "class='note'", list_versions(&results->contenders, line));
    if (is_busy(results_usage(results)))
        draw_text(chart, LEFT, 97, "", describe_busy(results_usage(results), line));

    int x = LEFT;
    for (int series = SERIES_COUNT; series-- > 0;) {
        emit(chart, "<polyline class='%s' points='%d,110 %d,110'/>\n", series_classes[series], x,
             x + 25);
        draw_text(chart, x + 31, 114, "font-size='12'", series_names[series]);
        x += 52 + (int)(6.2 * (double)strlen(series_names[series]));
    }
}

void write_svg(FILE *out, const struct results *results)
{
    struct chart chart = {
        .out = out, .results = results, .fds = {INFINITY, 1}, .cost = {INFINITY, 1}, .top = TOP};
    add_columns(&chart, ROLES_EDDY);
    if (chart.column_count == 0)
        add_columns(&chart, ROLES_PEERS | ROLE_FLOOR);
    chart.cost.low = pow(10, floor(log10(chart.cost.low)));

    int width = (int)fmax(LEFT + (chart.column_count * COLUMN_STEP), LEAST_WIDTH);
    int height = TOP + FOOT_ROOM;
    for (size_t active = next_active(&chart, 0); active; active = next_active(&chart, active))
        height += LINE_STEP;
    emit(&chart,
         "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
         "font-family='sans-serif' font-size='13'>\n%s"
         "<rect class='page' width='100%%' height='100%%'/>\n",
         width, height, width, height, style);
    draw_heading(&chart);
    for (; (chart.active = next_active(&chart, chart.active)); chart.top += LINE_STEP)
        draw_line_of_panels(&chart);
    draw_text(&chart, (double)LEFT + (chart.column_count * COLUMN_STEP / 2.0), chart.top,
              "text-anchor='middle'", "watched descriptors");
    emit(&chart, "</svg>\n");
}
