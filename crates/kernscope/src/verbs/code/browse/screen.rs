//! Draws the browser: a title, the body, and a line of status.

use anstyle::Style;
use kernscope_code::view::Detail;

use super::browser::{Browser, Overlay, Position, TOGGLES, matches};
use super::subject::Browsed;
use crate::render::code::highlight::{self, Tint};
use crate::render::code::{hunks, kernels};
use crate::render::terminal::{FAINT, HEADING, Terminal, WARM};
use crate::render::text::{crop, printable};
use crate::render::units;

const KEYS: [(&str, &str); 11] = [
    ("↑ ↓ j k", "move; also PgUp, PgDn, g, G, and ← → to scroll sideways"),
    ("Enter", "open the kernel or callee under the cursor, or go to the next call"),
    ("Backspace", "go back"),
    ("C", "list all callees, with the bodies of tasks"),
    ("< >", "in a diff, open a callee on the first side only, or on the second"),
    ("] [", "next and previous call"),
    ("/ n N", "search, or narrow the list; next and previous match"),
    ("Tab", "the same function at the next level or target"),
    ("s", "statistics"),
    ("d", "debug information: drop, source, keep"),
    ("q", "quit"),
];

/// One string for each row of the terminal.
pub fn rows(browser: &mut Browser, terminal: Terminal, height: usize) -> Vec<String> {
    let (width, room) = (terminal.width.unwrap_or(80), height.saturating_sub(2).max(1));
    browser.page_rows = room;
    let (position, length) = browser.position();
    position.top = position.top.clamp((position.cursor + 1).saturating_sub(room), position.cursor);
    let position = *position;
    let place = format!("{}/{length}", (position.cursor + 1).min(length));
    let mut body = match (browser.overlay, browser.current()) {
        (Some(Overlay::Help), _) => help(browser, terminal),
        (Some(Overlay::Stats), Some(subject)) => {
            kernels::detail(&subject.latest().stats(browser.launch), terminal)
                .lines()
                .map(str::to_owned)
                .collect()
        }
        _ if browser.is_listing() => list(browser, position, terminal, room),
        _ => code(browser, terminal, room),
    };
    body.resize(room, String::new());
    let line = |style: Style, text: &str| terminal.paint(style, &crop(&printable(text), width));
    let status = match browser.notice.clone() {
        _ if browser.is_typing => line(Style::new(), &format!("/{}", browser.query())),
        Some(notice) => line(WARM, &notice),
        None => line(
            FAINT,
            &format!("{place}  Enter open  Backspace back  / search  Tab level  ? keys  q quit"),
        ),
    };
    [line(HEADING, &title(browser))].into_iter().chain(body).chain([status]).collect()
}

fn title(browser: &Browser) -> String {
    let Some(page) = browser.pages.last() else {
        let count = units::counted(browser.listed().len() as u64, "kernel", "kernels");
        return if browser.filter.is_empty() {
            count
        } else {
            format!("{count} with `{}`", browser.filter)
        };
    };
    let names = browser.pages.iter().map(|page| page.subject.name());
    let path: Vec<String> = names.chain(browser.callees.is_some().then(|| "…".into())).collect();
    format!("{}  [{}]", path.join(" › "), page.subject.latest().target())
}

fn list(browser: &Browser, position: Position, terminal: Terminal, room: usize) -> Vec<String> {
    let name_room = terminal.width.unwrap_or(80).saturating_sub(20).max(8);
    let listed = browser.listed().into_iter().enumerate().skip(position.top).take(room);
    let rows = listed.map(|(at, (subject, verdict))| {
        let (pointer, style) =
            if at == position.cursor { ('>', HEADING) } else { (' ', Style::new()) };
        let name = terminal.paint(style, &crop(&printable(&subject.name()), name_room));
        let verdict = verdict.map_or(String::new(), |it| format!("{:<9}", it.to_string()));
        format!(
            "{pointer} {verdict}{}  {name}",
            terminal.paint(FAINT, &format!("{:<14}", printable(&subject.latest().target())))
        )
    });
    rows.collect()
}

/// The margin has `>` at the cursor, `→` at a call and `*` at a match.
fn code(browser: &Browser, terminal: Terminal, room: usize) -> Vec<String> {
    let Some(page) = browser.pages.last() else { return Vec::new() };
    let is_diff = matches!(page.subject, Browsed::Two(_));
    let width = terminal.width.unwrap_or(80).saturating_sub(2 + usize::from(is_diff));
    let columns = page.position.left..page.position.left + width;
    let rows =
        page.lines.iter().enumerate().skip(page.position.top).take(room).map(|(at, line)| {
            let is_match =
                !browser.search.is_empty() && matches(line.text.as_str(), &browser.search);
            let sign = if line.is_call() {
                "→"
            } else if is_match {
                "*"
            } else {
                " "
            };
            let (pointer, tint) =
                if at == page.position.cursor { (">", Tint::Cursor) } else { (" ", line.tint) };
            let mut row = terminal.paint(HEADING, pointer) + &terminal.paint(WARM, sign);
            if is_diff {
                hunks::write_sign(line.tint, terminal, &mut row);
            }
            highlight::write_columns(&line.text, columns.clone(), tint, terminal, &mut row);
            row
        });
    rows.collect()
}

fn help(browser: &Browser, terminal: Terminal) -> Vec<String> {
    let row = |key: &str, text: &str| {
        format!("{}  {text}", terminal.paint(HEADING, &format!("{key:>10}")))
    };
    let toggles = TOGGLES.iter().zip(Detail::ALL).map(|(key, (detail, _, help))| {
        row(
            &key.to_string(),
            &format!("[{}] {help}", if browser.cleanup.keeps(detail) { 'x' } else { ' ' }),
        )
    });
    KEYS.iter().map(|(key, text)| row(key, text)).chain(toggles).collect()
}
