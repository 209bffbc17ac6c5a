//! As much of Thrift's compact protocol as Parquet's headers need.

pub enum ThriftValue<'a> {
    Int32(usize),
    Int64(usize),
    Text(&'a str),
    /// All of one type; if empty, of structs.
    List(Vec<ThriftValue<'a>>),
    /// Fields by rising id, each at most 15 above the last.
    Struct(Vec<(u8, ThriftValue<'a>)>),
}

const STRUCT: u8 = 12;

impl ThriftValue<'_> {
    fn type_code(&self) -> u8 {
        match self {
            ThriftValue::Int32(_) => 5,
            ThriftValue::Int64(_) => 6,
            ThriftValue::Text(_) => 8,
            ThriftValue::List(_) => 9,
            ThriftValue::Struct(_) => STRUCT,
        }
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            // Zigzag encoding doubles a number that is not negative.
            ThriftValue::Int32(number) | ThriftValue::Int64(number) => varint(out, 2 * number),
            ThriftValue::Text(text) => {
                varint(out, text.len());
                out.extend(text.as_bytes());
            }
            ThriftValue::List(items) => {
                out.push(
                    (items.len().min(15) as u8) << 4
                        | items.first().map_or(STRUCT, ThriftValue::type_code),
                );
                if items.len() >= 15 {
                    varint(out, items.len());
                }
                items.iter().for_each(|item| item.encode(out));
            }
            ThriftValue::Struct(fields) => {
                let mut last_id = 0;
                for (id, value) in fields {
                    out.push((id - std::mem::replace(&mut last_id, *id)) << 4 | value.type_code());
                    value.encode(out);
                }
                out.push(0);
            }
        }
    }
}

pub fn varint(out: &mut Vec<u8>, mut number: usize) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}
