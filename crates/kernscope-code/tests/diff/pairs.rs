//! Small listings with edits that are easy to misjudge. A new case is a line in `tests/pairs`.
//!
//! Each file is a listing, a line of dashes, then one case a line:
//!
//! ```text
//! same | why | old text => new text | more old text => more new text
//! ```

use std::fs;

use super::{changes, folder};

#[test]
fn edits_get_their_verdicts() {
    let mut wrong = Vec::new();
    for file in fs::read_dir(folder("pairs")).unwrap().map(|entry| entry.unwrap().path()) {
        let text = fs::read_to_string(&file).unwrap();
        let (listing, cases) = text.split_once("\n----\n").unwrap();
        for case in cases.lines() {
            let mut fields = case.split(" | ");
            let expects_same = fields.next() == Some("same");
            let edited = fields.skip(1).fold(listing.to_owned(), |listing, edit| {
                let (old, new) = edit
                    .split_once(" => ")
                    .map(|(old, new)| (old.replace('⏎', "\n"), new.replace('⏎', "\n")))
                    .unwrap();
                assert!(listing.contains(&old), "{case}");
                listing.replace(&old, &new)
            });
            let found = changes(listing, &edited);
            if found.is_none() != expects_same {
                wrong.push(format!("{}: {case}: {found:?}", file.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
