//! What the browser shows, and what each key does to that. It knows no terminal.

use std::ops::ControlFlow;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use kernscope_code::Function;
use kernscope_code::diff::CodeVerdict;
use kernscope_code::stats::LaunchChoices;
use kernscope_code::view::{Cleanup, DebugDisplay, Detail, Sources};

use super::subject::{Browsed, BrowsedLine};

/// The key that toggles each of [`Detail::ALL`].
pub const TOGGLES: [char; Detail::ALL.len()] =
    ['m', 'f', 'p', 'r', 'e', 'l', 'b', 'c', 'a', 'i', 'o', 'v'];
const SIDEWAYS: usize = 16;
const NO_CALL: &str = "No line here calls a function whose code is in this file.";

/// A place in a list that is longer than the screen.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub cursor: usize,
    pub top: usize,
    pub left: usize,
}

/// One function on the way down from a kernel.
pub struct BrowsedFunction<'a> {
    pub subject: Browsed<'a>,
    pub lines: Vec<BrowsedLine<'a>>,
    pub position: Position,
}

/// A row of a list to choose from. In a diff's first list it has a verdict.
pub type MenuRow<'a> = (Browsed<'a>, Option<CodeVerdict>);

#[derive(Clone, Copy, PartialEq)]
pub enum Overlay {
    Help,
    Stats,
}

pub struct Browser<'a> {
    kernels: Vec<MenuRow<'a>>,
    /// The callees that are being chosen from, in place of the page.
    pub callees: Option<(Vec<Browsed<'a>>, Position)>,
    /// What the list of kernels is narrowed to.
    pub filter: String,
    pub list_position: Position,
    /// Empty while the list shows.
    pub pages: Vec<BrowsedFunction<'a>>,
    pub search: String,
    /// Whether keys go to the filter or the search.
    pub is_typing: bool,
    pub overlay: Option<Overlay>,
    /// Shown until the next key.
    pub notice: Option<String>,
    pub cleanup: Cleanup,
    pub launch: LaunchChoices,
    /// The rows that a page key moves by.
    pub page_rows: usize,
    sources: Sources,
}

/// Whether `text` holds `query`, in any case unless the query has a capital.
pub fn matches(text: &str, query: &str) -> bool {
    if query.chars().any(char::is_uppercase) {
        text.contains(query)
    } else {
        text.to_lowercase().contains(query)
    }
}

impl<'a> Browser<'a> {
    pub fn new(kernels: Vec<MenuRow<'a>>, cleanup: Cleanup, launch: LaunchChoices) -> Self {
        let mut browser = Browser {
            kernels,
            callees: None,
            filter: String::new(),
            list_position: Position::default(),
            pages: Vec::new(),
            search: String::new(),
            is_typing: false,
            overlay: None,
            notice: None,
            cleanup,
            launch,
            page_rows: 1,
            sources: Sources::default(),
        };
        let subjects = || browser.kernels.iter().map(|&(subject, _)| subject);
        let root = subjects().find(|it| it.latest().method_number() == Some(1));
        if let Some(start) = root.or(subjects().next().filter(|_| browser.kernels.len() == 1)) {
            browser.open(start);
        }
        browser
    }

    /// Whether a list shows, and no code.
    pub fn is_listing(&self) -> bool {
        self.pages.is_empty() || self.callees.is_some()
    }

    pub fn listed(&self) -> Vec<MenuRow<'a>> {
        if let Some((callees, _)) = &self.callees {
            return callees.iter().map(|&callee| (callee, None)).collect();
        }
        let is_listed = |&(kernel, _): &MenuRow| {
            let kernel = kernel.latest();
            self.filter.is_empty()
                || matches(&format!("{} {}", kernel.name(), kernel.target()), &self.filter)
        };
        self.kernels.iter().copied().filter(is_listed).collect()
    }

    /// What is shown, or under the cursor.
    pub fn current(&self) -> Option<Browsed<'a>> {
        match (&self.callees, self.pages.last()) {
            (Some((callees, position)), _) => callees.get(position.cursor).copied(),
            (None, Some(page)) => Some(page.subject),
            (None, None) => Some(self.listed().get(self.list_position.cursor)?.0),
        }
    }

    /// Where the cursor is, and how many rows it can be on.
    pub fn position(&mut self) -> (&mut Position, usize) {
        let listed = if self.is_listing() { self.listed().len() } else { 0 };
        match (&mut self.callees, self.pages.last_mut()) {
            (Some((_, position)), _) => (position, listed),
            (None, Some(page)) => (&mut page.position, page.lines.len()),
            (None, None) => (&mut self.list_position, listed),
        }
    }

    pub fn press(&mut self, key: KeyEvent) -> ControlFlow<()> {
        self.notice = None;
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        let page = self.page_rows as isize;
        match key.code {
            KeyCode::Char('c') if has_control => return ControlFlow::Break(()),
            _ if has_control => {}
            code if self.is_typing => self.type_key(code),
            KeyCode::Char('q') => return ControlFlow::Break(()),
            KeyCode::Char('d') => self.cycle_debug(),
            KeyCode::Char(key) if TOGGLES.contains(&key) => {
                self.toggle(TOGGLES.iter().take_while(|&&toggle| toggle != key).count())
            }
            _ if self.overlay.take().is_some() => {}
            KeyCode::Char('?') => self.overlay = Some(Overlay::Help),
            KeyCode::Char('s') => self.overlay = Some(Overlay::Stats),
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::PageDown | KeyCode::Char(' ') => self.step(page),
            KeyCode::PageUp => self.step(-page),
            KeyCode::Home | KeyCode::Char('g') => self.step(isize::MIN),
            KeyCode::End | KeyCode::Char('G') => self.step(isize::MAX),
            KeyCode::Right => self.position().0.left += SIDEWAYS,
            KeyCode::Left => {
                self.position().0.left = self.position().0.left.saturating_sub(SIDEWAYS)
            }
            KeyCode::Enter => self.descend(),
            KeyCode::Backspace | KeyCode::Esc if self.callees.take().is_some() => {}
            _ if self.callees.is_some() => {}
            KeyCode::Char('C') => self.list_callees(),
            KeyCode::Char(key @ ('<' | '>')) => self.descend_on_one_side((key == '>').into()),
            KeyCode::Backspace | KeyCode::Esc if self.pages.is_empty() => self.filter.clear(),
            KeyCode::Backspace | KeyCode::Esc => drop(self.pages.pop()),
            KeyCode::Tab => self.switch_level(),
            KeyCode::Char('/') => {
                self.is_typing = true;
                self.query().clear();
            }
            KeyCode::Char(key @ ('n' | 'N')) => self.find_match(key == 'n'),
            KeyCode::Char(key @ (']' | '[')) => {
                self.find(key == ']', NO_CALL, BrowsedLine::is_call)
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    pub fn query(&mut self) -> &mut String {
        if self.pages.is_empty() { &mut self.filter } else { &mut self.search }
    }

    fn type_key(&mut self, code: KeyCode) {
        match code {
            KeyCode::Char(character) => self.query().push(character),
            KeyCode::Backspace => drop(self.query().pop()),
            KeyCode::Esc => self.query().clear(),
            KeyCode::Enter => self.find_match(true),
            _ => {}
        }
        self.is_typing = !matches!(code, KeyCode::Enter | KeyCode::Esc);
        self.step(0);
    }

    fn step(&mut self, rows: isize) {
        let (position, length) = self.position();
        position.cursor = position.cursor.saturating_add_signed(rows).min(length.saturating_sub(1));
    }

    fn open(&mut self, subject: Browsed<'a>) {
        let lines = subject.lines(self.cleanup, &mut self.sources);
        self.callees = None;
        self.pages.push(BrowsedFunction { subject, lines, position: Position::default() });
    }

    /// Opens the one choice, or else lists them.
    fn choose(&mut self, choices: Vec<Browsed<'a>>) {
        match choices[..] {
            [] => self.notice = Some(NO_CALL.to_owned()),
            [only] => self.open(only),
            _ => self.callees = Some((choices, Position::default())),
        }
    }

    /// What the line under the cursor calls, before and after.
    fn called_here(&self) -> [Vec<Function<'a>>; 2] {
        let line = self.pages.last().and_then(|page| page.lines.get(page.position.cursor));
        line.map(|line| line.callees.clone()).unwrap_or_default()
    }

    /// Opens the kernel or callee under the cursor. On any other line, goes to the next call.
    fn descend(&mut self) {
        let Some(page) = self.pages.last().filter(|_| !self.is_listing()) else {
            return self.current().into_iter().for_each(|chosen| self.open(chosen));
        };
        match Browsed::paired(self.called_here()) {
            called if !called.is_empty() => self.choose(called),
            _ if page.lines.iter().any(BrowsedLine::is_call) => {
                self.find(true, NO_CALL, BrowsedLine::is_call)
            }
            // The body of a task has no line that calls it.
            _ => self.list_callees(),
        }
    }

    fn list_callees(&mut self) {
        let Some(page) = self.pages.last() else { return };
        match Browsed::paired(page.subject.all_callees()) {
            none if none.is_empty() => self.notice = Some(NO_CALL.to_owned()),
            callees => self.callees = Some((callees, Position::default())),
        }
    }

    /// Compares a callee of one side with the other side as it is, as when only one has inlined it.
    fn descend_on_one_side(&mut self, side: usize) {
        let Some(subject @ Browsed::Two(both)) = self.pages.last().map(|page| page.subject) else {
            return;
        };
        let here = std::mem::take(&mut self.called_here()[side]);
        let callees =
            if here.is_empty() { std::mem::take(&mut subject.all_callees()[side]) } else { here };
        let in_its_place = |callee| {
            let mut both = both;
            both[side] = callee;
            Browsed::Two(both)
        };
        self.choose(callees.into_iter().map(in_its_place).collect());
    }

    fn find_match(&mut self, is_forward: bool) {
        let search = self.search.clone();
        if !search.is_empty() {
            self.find(is_forward, &format!("No line holds `{search}`."), |line| {
                matches(line.text.as_str(), &search)
            });
        }
    }

    /// Moves to the next line that is `wanted`, going round at the end.
    fn find(&mut self, is_forward: bool, failure: &str, wanted: impl Fn(&BrowsedLine<'a>) -> bool) {
        let Some(BrowsedFunction { lines, position, .. }) = self.pages.last_mut() else { return };
        let distances = (1..=lines.len())
            .map(|distance| if is_forward { distance } else { lines.len() - distance });
        match distances
            .map(|distance| (position.cursor + distance) % lines.len())
            .find(|&at| wanted(&lines[at]))
        {
            Some(at) => position.cursor = at,
            None => self.notice = Some(failure.to_owned()),
        }
    }

    fn switch_level(&mut self) {
        let Some(Browsed::One(function)) = self.pages.last().map(|page| page.subject) else {
            return;
        };
        let levels = function.levels();
        match levels.iter().cycle().skip_while(|&&level| level != function).nth(1) {
            Some(&next) if next != function => {
                self.pages.pop();
                self.open(Browsed::One(next));
            }
            _ => self.notice = Some("The file holds this function at one level only.".to_owned()),
        }
    }

    fn cycle_debug(&mut self) {
        self.cleanup.debug = match self.cleanup.debug {
            DebugDisplay::Drop => DebugDisplay::Source,
            DebugDisplay::Source => DebugDisplay::Keep,
            DebugDisplay::Keep => DebugDisplay::Drop,
        };
        self.notice = Some(format!("debug information: {:?}", self.cleanup.debug).to_lowercase());
        self.refresh();
    }

    fn toggle(&mut self, at: usize) {
        let (detail, word, _) = Detail::ALL[at];
        let is_kept = !self.cleanup.keeps(detail);
        self.cleanup.keep(detail, is_kept);
        self.notice = Some(format!("{word}: {}", if is_kept { "kept" } else { "cleaned" }));
        self.refresh();
    }

    /// Lays every page out again, with its cursor on the line that it was on.
    fn refresh(&mut self) {
        for page in &mut self.pages {
            let origin = page.lines.get(page.position.cursor).map_or(0, |line| line.origin);
            page.lines = page.subject.lines(self.cleanup, &mut self.sources);
            page.position.cursor =
                page.lines.partition_point(|line| line.origin <= origin).saturating_sub(1);
        }
    }
}
