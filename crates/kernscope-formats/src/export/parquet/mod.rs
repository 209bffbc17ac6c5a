//! Parquet, for DuckDB, Polars and Spark: flat, optional columns in gzipped pages of version 1.
//!
//! The numbers below are those of `parquet.thrift` in the format's specification. Writing this much
//! takes a page of code, where the `parquet` crate would slow every build.

mod thrift;

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::sheet::{Sheet, Values};
use thrift::ThriftValue::{self, Int32, Int64, List, Struct, Text};

const MAGIC: &[u8] = b"PAR1";
const GROUP_ROWS: usize = 1 << 17;

const BOOLEAN: usize = 0;
const INT64: usize = 2;
const DOUBLE: usize = 5;
const BYTE_ARRAY: usize = 6;
const OPTIONAL: usize = 1;
const UTF8: usize = 0;
const PLAIN: usize = 0;
const RLE: usize = 3;
const RLE_DICTIONARY: usize = 8;
const GZIP: usize = 2;
const DATA_PAGE: usize = 0;
const DICTIONARY_PAGE: usize = 2;

/// Writes sheets with the same columns as one file.
pub fn write<'a>(out: impl Write, parts: impl IntoIterator<Item = Sheet<'a>>) -> io::Result<()> {
    let mut file = Pages { out, offset: MAGIC.len(), unpacked: 0 };
    file.out.write_all(MAGIC)?;
    let (mut groups, mut all_rows, mut first_schema) = (Vec::new(), 0, None);
    for sheet in parts {
        for start in (0..sheet.rows).step_by(GROUP_ROWS) {
            let (rows, unpacked) = (start..sheet.rows.min(start + GROUP_ROWS), file.unpacked);
            let chunks =
                sheet.columns.iter().map(|(name, values)| file.chunk(name, values, rows.clone()));
            let chunks = List(chunks.collect::<io::Result<_>>()?);
            groups.push(Struct(vec![
                (1, chunks),
                (2, Int64(file.unpacked - unpacked)),
                (3, Int64(rows.len())),
            ]));
        }
        all_rows += sheet.rows;
        first_schema.get_or_insert_with(|| schema(&sheet));
    }
    let writer = Text(concat!("kernscope version ", env!("CARGO_PKG_VERSION")));
    let mut footer = Vec::new();
    Struct(vec![
        (1, Int32(1)),
        (2, first_schema.unwrap_or(List(Vec::new()))),
        (3, Int64(all_rows)),
        (4, List(groups)),
        (6, writer),
    ])
    .encode(&mut footer);
    file.out.write_all(&[&footer[..], &(footer.len() as u32).to_le_bytes(), MAGIC].concat())
}

fn schema(sheet: &Sheet) -> ThriftValue<'static> {
    let root = Struct(vec![(4, Text("schema")), (5, Int32(sheet.columns.len()))]);
    let leaves = sheet.columns.iter().map(|(name, values)| {
        let mut fields =
            vec![(1, Int32(physical_type(values))), (3, Int32(OPTIONAL)), (4, Text(name))];
        fields.extend(matches!(values, Values::Texts(_)).then_some((6, Int32(UTF8))));
        Struct(fields)
    });
    List([root].into_iter().chain(leaves).collect())
}

fn physical_type(values: &Values) -> usize {
    match values {
        Values::Texts(_) => BYTE_ARRAY,
        Values::Integers(_) => INT64,
        Values::Reals(_) => DOUBLE,
        Values::Flags(_) => BOOLEAN,
    }
}

struct Pages<W> {
    out: W,
    offset: usize,
    /// What the pages so far would take uncompressed.
    unpacked: usize,
}

impl<W: Write> Pages<W> {
    /// Writes some rows of a column, and returns what the footer says of them.
    fn chunk<'a>(
        &mut self,
        name: &'a str,
        values: &Values,
        rows: Range<usize>,
    ) -> io::Result<ThriftValue<'a>> {
        let (start, unpacked, count) = (self.offset, self.unpacked, rows.len());
        let (is_present, encoding, data): (Vec<bool>, _, Vec<u8>) = match values {
            Values::Texts(texts) => {
                let texts = &texts[rows];
                (
                    texts.iter().map(Option::is_some).collect(),
                    RLE_DICTIONARY,
                    self.dictionary(texts)?,
                )
            }
            Values::Integers(numbers) => {
                let bytes = |&number: &u64| i64::try_from(number).unwrap_or(i64::MAX).to_le_bytes();
                let numbers = &numbers[rows];
                (
                    numbers.iter().map(Option::is_some).collect(),
                    PLAIN,
                    numbers.iter().flatten().flat_map(bytes).collect(),
                )
            }
            Values::Reals(numbers) => {
                let numbers = &numbers[rows];
                let data = numbers.iter().flatten().flat_map(|number| number.to_le_bytes());
                (numbers.iter().map(Option::is_some).collect(), PLAIN, data.collect())
            }
            Values::Flags(flags) => {
                let packed = |flags: &[bool]| {
                    flags.iter().rfold(0, |byte, &flag| byte << 1 | u8::from(flag))
                };
                (vec![true; count], PLAIN, flags[rows].chunks(8).map(packed).collect())
            }
        };
        let (data_start, levels) = (self.offset, runs(&is_present, |flag| [u8::from(flag)]));
        let header = [count, encoding, RLE, RLE]
            .into_iter()
            .zip(1..)
            .map(|(number, id)| (id, Int32(number)));
        let body = [&(levels.len() as u32).to_le_bytes()[..], &levels, &data].concat();
        self.page(DATA_PAGE, (5, Struct(header.collect())), &body)?;
        let encodings = [PLAIN, RLE].into_iter().chain((encoding != PLAIN).then_some(encoding));
        let mut metadata = vec![
            (1, Int32(physical_type(values))),
            (2, List(encodings.map(Int32).collect())),
            (3, List(vec![Text(name)])),
            (4, Int32(GZIP)),
            (5, Int64(count)),
            (6, Int64(self.unpacked - unpacked)),
            (7, Int64(self.offset - start)),
            (9, Int64(data_start)),
        ];
        metadata.extend((data_start > start).then_some((11, Int64(start))));
        Ok(Struct(vec![(2, Int64(start)), (3, Struct(metadata))]))
    }

    /// Writes a page with each text once, and returns the texts' indices as 32-bit runs.
    fn dictionary<'a>(&mut self, texts: &'a [Option<Cow<str>>]) -> io::Result<Vec<u8>> {
        let (mut known, mut page) = (HashMap::new(), Vec::new());
        let index = |text: &'a str| {
            let next = known.len() as u32;
            *known.entry(text).or_insert_with(|| {
                page.extend([&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat());
                next
            })
        };
        let indices: Vec<u32> = texts.iter().flatten().map(|text| &**text).map(index).collect();
        self.page(
            DICTIONARY_PAGE,
            (7, Struct(vec![(1, Int32(known.len())), (2, Int32(PLAIN))])),
            &page,
        )?;
        Ok([vec![32], runs(&indices, u32::to_le_bytes)].concat())
    }

    fn page(&mut self, sort: usize, details: (u8, ThriftValue), body: &[u8]) -> io::Result<()> {
        if i32::try_from(body.len()).is_err() {
            return Err(io::Error::other(
                "a column's names take more than the 2 GiB that a Parquet page holds",
            ));
        }
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
        encoder.write_all(body)?;
        let (packed, mut header) = (encoder.finish()?, Vec::new());
        Struct(vec![(1, Int32(sort)), (2, Int32(body.len())), (3, Int32(packed.len())), details])
            .encode(&mut header);
        self.offset += header.len() + packed.len();
        self.unpacked += header.len() + body.len();
        self.out.write_all(&[header, packed].concat())
    }
}

/// The run-length half of Parquet's hybrid encoding.
fn runs<T: Copy + PartialEq, const SIZE: usize>(
    values: &[T],
    bytes: fn(T) -> [u8; SIZE],
) -> Vec<u8> {
    let mut out = Vec::new();
    for run in values.chunk_by(T::eq) {
        thrift::varint(&mut out, run.len() << 1);
        out.extend(bytes(run[0]));
    }
    out
}
