//! What the browser shows, and what each key does to that. It knows no terminal.

use std::ops::ControlFlow;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use kernscope_code::Function;
use kernscope_code::stats::LaunchChoices;
use kernscope_code::view::{Cleanup, DebugDisplay, Detail, Shown, Sources};

/// The key that toggles each of [`Detail::ALL`].
pub const TOGGLES: [char; Detail::ALL.len()] =
    ['m', 'f', 'p', 'r', 'e', 'l', 'b', 'c', 'a', 'i', 'o', 'v'];
const SIDEWAYS: usize = 16;

/// A place in a list that is longer than the screen.
#[derive(Clone, Copy, Default)]
pub struct Position {
    pub cursor: usize,
    pub top: usize,
    pub left: usize,
}

/// One function on the way down from a kernel.
pub struct BrowsedFunction<'a> {
    pub function: Function<'a>,
    pub lines: Vec<Shown<'a>>,
    pub position: Position,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Overlay {
    Help,
    Stats,
}

pub struct Browser<'a> {
    kernels: Vec<Function<'a>>,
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
    pub fn new(kernels: Vec<Function<'a>>, cleanup: Cleanup, launch: LaunchChoices) -> Self {
        let mut browser = Browser {
            kernels,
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
        if let [only] = browser.kernels[..] {
            browser.open(only);
        }
        browser
    }

    pub fn listed(&self) -> Vec<Function<'a>> {
        let is_listed = |kernel: &Function| {
            self.filter.is_empty()
                || matches(&format!("{} {}", kernel.name(), kernel.target()), &self.filter)
        };
        self.kernels.iter().copied().filter(is_listed).collect()
    }

    /// The function that is shown, or under the cursor.
    pub fn current(&self) -> Option<Function<'a>> {
        self.pages
            .last()
            .map(|page| page.function)
            .or_else(|| self.listed().get(self.list_position.cursor).copied())
    }

    /// Where the cursor is, and how many rows it can be on.
    pub fn position(&mut self) -> (&mut Position, usize) {
        let listed = if self.pages.is_empty() { self.listed().len() } else { 0 };
        match self.pages.last_mut() {
            Some(page) => (&mut page.position, page.lines.len()),
            None => (&mut self.list_position, listed),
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
            KeyCode::Char(key)
                if let Some(at) = TOGGLES.iter().position(|&toggle| toggle == key) =>
            {
                self.toggle(at)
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
            KeyCode::Backspace | KeyCode::Esc if self.pages.is_empty() => self.filter.clear(),
            KeyCode::Backspace | KeyCode::Esc => drop(self.pages.pop()),
            KeyCode::Tab => self.switch_level(),
            KeyCode::Char('/') => {
                self.is_typing = true;
                self.query().clear();
            }
            KeyCode::Char(key @ ('n' | 'N')) => self.find_match(key == 'n'),
            KeyCode::Char(key @ (']' | '[')) => {
                self.find(key == ']', "There is no call to a function in this file.", |line| {
                    line.callee.is_some()
                })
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

    fn open(&mut self, function: Function<'a>) {
        let lines = function.section().lines(self.cleanup, &mut self.sources);
        self.pages.push(BrowsedFunction { function, lines, position: Position::default() });
    }

    /// Opens the kernel or callee under the cursor. On any other line, goes to the next call.
    fn descend(&mut self) {
        let callee = |page: &BrowsedFunction<'a>| page.lines.get(page.position.cursor)?.callee;
        match self.pages.last().map_or_else(|| self.current(), callee) {
            Some(function) => self.open(function),
            None => self.find(true, "There is no call to a function in this file.", |line| {
                line.callee.is_some()
            }),
        }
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
    fn find(&mut self, is_forward: bool, failure: &str, wanted: impl Fn(&Shown) -> bool) {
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
        let Some(function) = self.pages.last().map(|page| page.function) else { return };
        let levels = function.levels();
        match levels.iter().cycle().skip_while(|&&level| level != function).nth(1) {
            Some(&next) if next != function => {
                self.pages.pop();
                self.open(next);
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
            page.lines = page.function.section().lines(self.cleanup, &mut self.sources);
            page.position.cursor =
                page.lines.partition_point(|line| line.origin <= origin).saturating_sub(1);
        }
    }
}
