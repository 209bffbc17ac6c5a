//! A line of text in which each span knows what it is.

/// What a span is, for colouring.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Syntax {
    Space,
    Plain,
    Opcode,
    Predicate,
    Register,
    Number,
    Quoted,
    Label,
    Symbol,
    Type,
    Directive,
    Comment,
    /// An interleaved line of source.
    Source,
}

/// One token of a [`ShownLine`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShownToken {
    end: u32,
    /// What it is.
    pub syntax: Syntax,
    /// Whether a diff marks it.
    pub is_changed: bool,
}

/// One line. It is other people's text, so it may hold anything but a line break.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ShownLine {
    text: String,
    pub(crate) spans: Vec<ShownToken>,
}

impl ShownLine {
    pub(crate) fn with_room(bytes: usize) -> Self {
        ShownLine {
            text: String::with_capacity(bytes + 32),
            spans: Vec::with_capacity(bytes / 2 + 4),
        }
    }

    /// The whole line.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Each span with its text.
    pub fn spans(&self) -> impl Iterator<Item = (&str, ShownToken)> {
        let mut start = 0;
        self.spans.iter().map(move |&span| {
            (&self.text[std::mem::replace(&mut start, span.end as usize)..span.end as usize], span)
        })
    }

    pub(crate) fn push(&mut self, text: &str, syntax: Syntax) {
        self.text.push_str(text);
        self.spans.push(ShownToken { end: self.text.len() as u32, syntax, is_changed: false });
    }

    /// Adds spaces up to `column`, and at least `least` of them.
    pub(crate) fn pad(&mut self, column: usize, least: usize) {
        let spaces = column.saturating_sub(self.text.len()).max(least);
        self.text.extend(std::iter::repeat_n(' ', spaces));
        self.push("", Syntax::Space);
    }

    /// Adds `other` without its indentation.
    pub(crate) fn append(&mut self, other: &ShownLine) {
        self.pad(0, 1);
        other
            .spans()
            .skip_while(|(_, span)| span.syntax == Syntax::Space)
            .for_each(|(text, span)| self.push(text, span.syntax));
    }
}
