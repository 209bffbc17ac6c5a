//! A binary's code by way of llvm-objdump, for the host and for AMD's GPUs alike.

use super::image::DataImage;
use super::{Contents, process};
use crate::listing::objdump;
use crate::model::Unit;
use crate::{Disassembler, Error};

/// llvm-objdump's listing, if it is installed.
pub fn listing(bytes: &[u8], contents: &mut Contents) -> Result<Option<String>, Error> {
    let arguments = [
        "--disassemble",
        "--disassemble-zeroes",
        "--reloc",
        "--line-numbers",
        "--no-show-raw-insn",
    ];
    match process::run(Disassembler::LlvmObjdump, &arguments, bytes) {
        Ok(listing) => Ok(Some(listing)),
        Err(Error::MissingTool(tool)) => {
            contents.missing_tools.push(tool);
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// The listing's functions, with the data of the binary that it is of.
pub fn parse(listing: &str, image: &DataImage) -> Unit {
    let (_, mut unit) = objdump::parse(listing, Some(&|address| image.name(address)));
    // The linker's stubs stand for functions that are defined elsewhere.
    unit.items.retain(|item| !item.key.ends_with("@plt") && !item.key.starts_with(".plt"));
    image.name_plain_addresses(&mut unit);
    image.add_data(&mut unit);
    unit
}
