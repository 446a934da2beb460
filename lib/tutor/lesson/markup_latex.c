// Formats the elements of a handout as LaTeX.
#include "tutor/lesson/markup.h"

#include "render/characters.h"
#include "render/math.h"
#include "runtime/integers.h"
#include "tutor/lesson/tex.h"

static const char *format_latex_span(SpanKind kind, const Message *text) {
    const char *latex = render_message(text, NOTATION_LATEX);
    const char *command = kind == SPAN_CODE ? "texttt" : kind == SPAN_EMPHASIS ? "emph" : NULL;
    return command ? string_format("\\%s{%s}", command, latex) : latex;
}

static const char *format_latex_heading(int level, const char *text) {
    return string_format("\\%.*ssection*{%s}\n\n", 3 * (level - 1), "subsub", text);
}

static const char *format_latex_paragraph(int level, const char *marker, const char *text) {
    if (!level)
        return string_format("%s\n\n", text);
    const char *label = !marker ? "" : string_equals(marker, "-") ? "$\\bullet$" : marker;
    return string_format("{\\leftskip=%dem\\leavevmode\\llap{%s\\enspace}%s\\par}\n\n",
                         2 * min_int(level, 5), label, text);
}

static const char *format_latex_block(const Block *block) {
    Block copy = *block;
    return string_format("{\\small\n%s}\n\n",
                         render_latex(&(Report){.block_count = 1, .blocks = &copy}));
}

static const char *format_latex_code(const char *lines) {
    return format_latex_block(&(Block){.kind = BLOCK_CODE, .message = format_message("%s", lines)});
}

static const char *format_latex_figure(const char *file, const char *description) {
    return string_format("\\begin{center}\n\\includegraphics[width=0.7\\linewidth,height=0.4"
                         "\\textheight,keepaspectratio]{%s}\n%s%s\\end{center}\n\n",
                         file, description ? "\n" : "",
                         description ? string_format("%s\n", escape_latex_text(description)) : "");
}

static const char *format_latex_display(const Message *math) {
    const char *latex = render_latex_math(math);
    return string_format(tex_is_display_environment(latex) ? "\n%s\n" : "\n\\[ %s \\]\n", latex);
}

// A minipage keeps the question and its answer space on one page.
static const char *format_latex_question(const char *text, int line_count) {
    return string_format(
        "\\nopagebreak\\begin{minipage}{\\linewidth}\\setlength{\\parskip}{0.5em}\n%s"
        "\\vspace*{%d\\baselineskip}\n\\end{minipage}\n\n",
        text, line_count);
}

const Markup latex_markup = {
    .preamble = "\\documentclass[11pt]{article}\n"
                "\\usepackage{amsmath,amssymb,bm,graphicx}\n"
                "\\usepackage[margin=25mm]{geometry}\n"
                "\\setlength{\\parindent}{0pt}\n"
                "\\setlength{\\parskip}{0.5em}\n"
                "\\allowdisplaybreaks\\sloppy\n"
                "\\begin{document}\n\n",
    .postamble = "\\end{document}\n",
    .figure_suffix = "pdf",
    .image_suffixes = "png jpg pdf",
    .format_span = format_latex_span,
    .format_heading = format_latex_heading,
    .format_paragraph = format_latex_paragraph,
    .format_code = format_latex_code,
    .format_block = format_latex_block,
    .format_figure = format_latex_figure,
    .format_display = format_latex_display,
    .name_lines = "\\bigskip\nName: \\hrulefill\\hrulefill\\quad Student number: \\hrulefill\n\n",
    .format_question = format_latex_question,
};
