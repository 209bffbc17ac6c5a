//! Reads a long array of objects on several cores.
//!
//! The window is cut wherever `},{` suggests that an element ends, and the pieces are parsed side
//! by side. A guess may fall inside an element, so a piece counts only if the one before it ended
//! just there. Whatever is unusual, errors included, is left to [`Stream::read`].

use std::io::Read;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Cursor, Stop, Stream};
use crate::reading::Cause;

const PIECE_BYTES: usize = if cfg!(test) { 64 } else { 64 << 10 };
const WINDOW_BYTES: usize = 32 * PIECE_BYTES;
/// One thread reads and takes in all the elements, and more than these would only wait for it.
const MAX_HELPERS: usize = 3;

/// Parses the objects of an array, which may borrow from its text.
pub trait Parser: Sync {
    type Element<'a>: Send + Sync;

    fn parse<'a>(&self, cursor: &mut Cursor<'a>) -> Result<Self::Element<'a>, Stop>;
}

/// Elements, each with the offset of the one after it.
type Parsed<'a, P> = Vec<(<P as Parser>::Element<'a>, usize)>;

impl<R: Read> Stream<R> {
    /// Gives `take` each element of an array in order. If it refuses one, it must change nothing.
    pub fn objects<P: Parser>(
        &mut self,
        parser: &P,
        mut take: impl FnMut(&P::Element<'_>) -> Result<(), String>,
    ) -> Result<(), Cause> {
        let mut spare = Vec::new();
        self.array(|stream| {
            stream.take_window(parser, &mut take, &mut spare)?;
            let taken = stream.read(|cursor| Ok(take(&parser.parse(cursor)?)))?;
            taken.map_err(|what| Cause::at(format!("the event before {}", stream.here()), what))
        })
    }

    /// Moves from the start of one element to that of a later one, and reads the next window.
    fn take_window<P: Parser>(
        &mut self,
        parser: &P,
        take: &mut impl FnMut(&P::Element<'_>) -> Result<(), String>,
        next: &mut Vec<u8>,
    ) -> Result<(), Cause> {
        let (window, source, start) = (&self.window[..], &mut self.source, &mut self.start);
        let pieces = pieces(window, *start);
        let Some(end) = pieces.last().map(|piece| piece.end) else { return Ok(()) };
        let parsed: Vec<OnceLock<Parsed<P>>> = pieces.iter().map(|_| OnceLock::new()).collect();
        let claimed = AtomicUsize::new(0);
        let parse_another = || {
            let index = claimed.fetch_add(1, Ordering::Relaxed);
            let piece = pieces.get(index)?;
            Some(parsed[index].get_or_init(|| parse(parser, window, piece.clone())))
        };
        rayon::in_place_scope(|scope| {
            for _ in 0..MAX_HELPERS.min(rayon::current_num_threads() - 1) {
                scope.spawn(|_| while parse_another().is_some() {});
            }
            next.clear();
            next.extend_from_slice(&window[end..]);
            source.take(WINDOW_BYTES as u64).read_to_end(next)?;
            for (piece, slot) in pieces.iter().zip(&parsed) {
                while slot.get().is_none() {
                    // A helper has the piece, and is done sooner than a sleeping thread wakes.
                    if parse_another().is_none() {
                        std::thread::yield_now();
                    }
                }
                let afresh;
                let elements = if piece.start == *start {
                    slot.get_or_init(|| parse(parser, window, piece.clone()))
                } else {
                    afresh = parse(parser, window, *start..piece.end);
                    &afresh
                };
                for (element, following) in elements {
                    if take(element).is_err() {
                        return Ok(());
                    }
                    *start = *following;
                }
            }
            Ok::<(), Cause>(())
        })?;
        drop(parsed);
        if self.start == end {
            self.count_as_passed();
            std::mem::swap(&mut self.window, next);
        } else {
            self.window.truncate(end);
            self.window.extend_from_slice(next);
            self.drop_passed();
        }
        Ok(())
    }
}

/// Stretches from `start` on, each of which seems to end at the brace that opens an element.
fn pieces(window: &[u8], start: usize) -> Vec<Range<usize>> {
    let after = |start: usize| {
        let from = start + PIECE_BYTES;
        memchr::memchr_iter(b'}', window.get(from..)?).find_map(|brace| {
            let mut cursor = Cursor::new(window);
            cursor.at = from + brace + 1;
            is_before_object(&mut cursor).then_some(start..cursor.at)
        })
    };
    std::iter::successors(after(start), |piece| after(piece.end)).collect()
}

/// The elements at the start of `piece` that are whole, and that another follows.
fn parse<'a, P: Parser>(parser: &P, window: &'a [u8], piece: Range<usize>) -> Parsed<'a, P> {
    let mut cursor = Cursor::new(&window[..=piece.end]);
    cursor.at = piece.start;
    let mut elements = Vec::with_capacity(piece.len() / 256);
    while let Ok(element) = parser.parse(&mut cursor)
        && is_before_object(&mut cursor)
    {
        elements.push((element, cursor.at));
    }
    elements
}

#[inline]
fn is_before_object(cursor: &mut Cursor) -> bool {
    cursor.take(b',') == Ok(true) && cursor.peek() == Ok(b'{')
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Whole;

    impl Parser for Whole {
        type Element<'a> = &'a [u8];

        fn parse<'a>(&self, cursor: &mut Cursor<'a>) -> Result<&'a [u8], Stop> {
            cursor.value()
        }
    }

    /// Elements with much in them that looks like the end of one, and longer than the first window.
    fn elements() -> Vec<String> {
        let element = |index: usize| match index % 5 {
            0 => format!(r#"{{"n": {index}, "in": [{}{{}}]}}"#, "{}, ".repeat(index % 97)),
            1 => format!(r#"{{"n": {index}, "text": "{}"}}"#, r#"},{\"a\":1"#.repeat(index % 23)),
            _ => format!(r#"{{"n": {index}}}"#),
        };
        (0..8000).map(element).collect()
    }

    fn read(text: &str, refused: &str) -> (Vec<String>, Result<(), String>) {
        let mut seen = Vec::new();
        let outcome = Stream::new(text.as_bytes()).objects(&Whole, |&bytes| {
            if bytes == refused.as_bytes() {
                return Err("refused".into());
            }
            seen.push(String::from_utf8_lossy(bytes).into_owned());
            Ok(())
        });
        (seen, outcome.map_err(|cause| cause.to_string()))
    }

    #[test]
    fn every_element_is_taken_once_and_in_order_wherever_the_cuts_fall() {
        let elements = elements();
        for (separator, ending) in [(",", "]"), (" ,\n  ", ",], \"other\": [{}, {}]")] {
            let (seen, outcome) = read(&format!("[{}{ending}", elements.join(separator)), "");
            assert!(seen == elements && outcome.is_ok(), "{outcome:?}");
        }
    }

    #[test]
    fn a_fault_is_placed_at_its_own_line() {
        let elements = elements();
        let text = format!("[{}]", elements.join(",\n"));
        let (seen, outcome) = read(&text, &elements[7002]);
        assert!(seen == elements[..7002] && outcome.unwrap_err().contains("line 7003 "));
        let (seen, outcome) = read(&text.replace("7002},", "7002};"), "");
        assert!(seen == elements[..7003] && outcome.unwrap_err().contains("line 7003 "));
        let (seen, outcome) = read(&text[..text.find("7002}").unwrap()], "");
        assert!(seen == elements[..7002] && outcome.unwrap_err().contains("line 7003 "));
    }
}
