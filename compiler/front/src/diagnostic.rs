//! Errors and warnings, and their rendering in rustc's manner through annotate-snippets.

use annotate_snippets::{Level, Renderer, Snippet};
use rustc_hash::FxHashSet;

use crate::source::{Source, Span, printable};

/// How many errors, and how many warnings, are kept. Further ones are only counted.
const MAX_SHOWN: usize = 100;

/// How many bytes of a line are shown on either side of a label.
const CONTEXT_BYTES: usize = 200;

#[derive(Clone, Debug)]
pub(crate) struct Diagnostic {
    level: Level,
    message: String,
    /// The first label locates the diagnostic.
    labels: Vec<(Span, String)>,
    help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { level: Level::Error, message: message.into(), labels: vec![(span, String::new())], help: None }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { level: Level::Warning, ..Diagnostic::error(span, message) }
    }

    /// Says something at the diagnostic's own location.
    pub fn here(mut self, text: impl Into<String>) -> Diagnostic {
        self.labels[0].1 = text.into();
        self
    }

    /// Points at another place as well.
    pub fn label(mut self, span: Span, text: impl Into<String>) -> Diagnostic {
        self.labels.push((span, text.into()));
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.help = Some(text.into());
        self
    }

    pub fn span(&self) -> Span {
        self.labels[0].0
    }

    fn render(&self, source: &Source, renderer: &Renderer) -> String {
        let name = printable(source.name(), false);
        let excerpts = self.excerpts(source);
        let title = printable(&self.message, source.is_bytewise());
        let snippets = excerpts.iter().filter(|excerpt| !excerpt.is_blank()).map(|excerpt| {
            let snippet = Snippet::source(&excerpt.text).line_start(excerpt.line as usize);
            let snippet = snippet.annotations(excerpt.labels.iter().map(|(index, range)| {
                let level = if *index == 0 { self.level } else { Level::Info };
                let (annotation, text) = (level.span(range.clone()), &self.labels[*index].1);
                if text.is_empty() { annotation } else { annotation.label(text) }
            }));
            if excerpt.from_line_start { snippet.origin(&name) } else { snippet }
        });
        let help = self.help.as_deref().map(|text| Level::Help.title(text));
        let rendered = renderer.render(self.level.title(&title).snippets(snippets).footers(help)).to_string();
        let rendered = rendered.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        if excerpts[0].from_line_start && !excerpts[0].is_blank() {
            return rendered;
        }
        // The renderer would count columns from the start of the excerpt, and locates nothing without one.
        let line = excerpts[0].line;
        let before = source.span(source.line_span(line).start(), self.span().start());
        let column = source.text()[before.range()].chars().count() + 1;
        let (title, rest) = rendered.split_at(rendered.find('\n').unwrap_or(rendered.len()));
        format!("{title}\n --> {name}:{line}:{column}{rest}")
    }

    /// Groups the labels by the piece of source that shows them.
    fn excerpts(&self, source: &Source) -> Vec<Excerpt> {
        let mut excerpts: Vec<Excerpt> = Vec::new();
        for (index, &(span, _)) in self.labels.iter().enumerate() {
            let span = source.span(span.start(), span.end());
            let shown = excerpts.iter().position(|excerpt| excerpt.holds(span)).unwrap_or_else(|| {
                excerpts.push(Excerpt::around(source, span));
                excerpts.len() - 1
            });
            excerpts[shown].mark(source, index, span);
        }
        excerpts
    }
}

/// One source line, or a part of a very long one, with the labels that fall in it.
struct Excerpt {
    line: u32,
    window: Span,
    from_line_start: bool,
    text: String,
    labels: Vec<(usize, std::ops::Range<usize>)>,
}

impl Excerpt {
    fn around(source: &Source, span: Span) -> Excerpt {
        let line = source.line_of(span.start());
        let whole = source.line_span(line);
        let from_line_start = span.start() - whole.start() <= CONTEXT_BYTES;
        let start = if from_line_start { whole.start() } else { span.start() - CONTEXT_BYTES / 4 };
        let window = source.span(start, whole.end().min(span.start() + CONTEXT_BYTES));
        // The added space gives a label at the end of the line something to point at.
        let text = printable(&source.text()[window.range()], source.is_bytewise()) + " ";
        Excerpt { line, window, from_line_start, text, labels: Vec::new() }
    }

    fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    fn holds(&self, span: Span) -> bool {
        (self.window.start()..=self.window.end()).contains(&span.start())
    }

    fn mark(&mut self, source: &Source, label: usize, span: Span) {
        let offset = |at: usize| {
            printable(&source.text()[self.window.start()..at.min(self.window.end())], source.is_bytewise()).len()
        };
        self.labels.push((label, offset(span.start())..offset(span.end())));
    }
}

/// How diagnostics are rendered.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub color: bool,
    /// Whether warnings are shown.
    pub warnings: bool,
}

/// Everything that the front end has to say about one file.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    shown: Vec<Diagnostic>,
    /// A function may be checked once for each tensor shape, but a place gets one error and one warning at most.
    seen: FxHashSet<(Span, bool)>,
    errors: usize,
    warnings: usize,
}

impl Diagnostics {
    pub(crate) fn report(&mut self, diagnostic: Diagnostic) {
        let is_error = diagnostic.level == Level::Error;
        if self.seen.insert((diagnostic.span(), is_error)) {
            let count = if is_error { &mut self.errors } else { &mut self.warnings };
            *count += 1;
            if *count <= MAX_SHOWN {
                self.shown.push(diagnostic);
            }
        }
    }

    pub fn error_count(&self) -> usize {
        self.errors
    }

    /// Whether further errors would not be shown, so that effort on them is wasted.
    pub(crate) fn is_full(&self) -> bool {
        self.errors > MAX_SHOWN
    }

    /// The text for stderr, in source order. It is empty if there is nothing to say.
    pub fn render(&self, source: &Source, style: Style) -> String {
        let renderer = if style.color { Renderer::styled() } else { Renderer::plain() }.term_width(8 * CONTEXT_BYTES);
        let mut shown: Vec<_> = self.shown.iter().filter(|it| style.warnings || it.level == Level::Error).collect();
        shown.sort_by_key(|diagnostic| diagnostic.span().start());
        let mut parts: Vec<String> = shown.iter().map(|it| it.render(source, &renderer) + "\n").collect();
        for (level, count, noun) in [(Level::Warning, self.warnings, "warnings"), (Level::Error, self.errors, "errors")]
        {
            if count > MAX_SHOWN && (style.warnings || level == Level::Error) {
                let title = format!("too many {noun}; only the first {MAX_SHOWN} are shown");
                parts.push(format!("{}\n", renderer.render(level.title(&title))));
            }
        }
        parts.join("\n")
    }
}

/// `count` and its noun, as in "1 argument" or "2 arguments".
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Source text for use in a message, in backquotes and cut short if it is long.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((cut, _)) => format!("`{}...`", &text[..cut]),
        None => format!("`{text}`"),
    }
}
