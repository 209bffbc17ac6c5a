//! Host objects, archives, libraries and executables: the GPU code in them, or else their own.

use object::read::archive::ArchiveFile;
use object::{File, FileKind, Object, ObjectSection};

use super::image::DataImage;
use super::{ContainerPiece, Contents, amd, bundle, cubin, disassembly};
use crate::Error;
use crate::listing::objdump;
use crate::model::Unit;

/// PE cuts section names to eight bytes.
const GPU_SECTIONS: [&str; 8] = [
    ".nv_fatbin",
    "__nv_relfatbin",
    ".nv_fatb",
    "__nv_rel",
    "__nv_fatbin",
    ".hip_fatbin",
    ".hip_fat",
    ".llvm.offloading",
];

pub fn is_object(bytes: &[u8]) -> bool {
    let is_gpu_code = cubin::is_cubin(bytes) || amd::is_code_object(bytes);
    !is_gpu_code && (bytes.starts_with(b"\x7fELF") || FileKind::parse(bytes).is_ok())
}

fn malformed(error: object::Error) -> Error {
    Error::malformed("binary", error)
}

/// The parts of the file to read in its place. Nothing if its own code is what there is to read.
pub fn members(bytes: &[u8], wants_host: bool) -> Result<Option<Vec<ContainerPiece<'_>>>, Error> {
    if FileKind::parse(bytes).map_err(malformed)? != FileKind::Archive {
        let embedded = embedded(&File::parse(bytes).map_err(malformed)?)?;
        return Ok((!embedded.is_empty() && !wants_host).then_some(embedded));
    }
    let members = ArchiveFile::parse(bytes).map_err(malformed)?.members();
    let mut objects: Vec<&[u8]> =
        members.map(|member| member?.data(bytes)).collect::<Result<_, _>>().map_err(malformed)?;
    let is_for_gpu = |bytes: &&[u8]| {
        !is_object(bytes)
            || File::parse(*bytes)
                .is_ok_and(|file| !embedded(&file).is_ok_and(|found| found.is_empty()))
    };
    if !wants_host && objects.iter().any(is_for_gpu) {
        objects.retain(is_for_gpu);
    }
    Ok(Some(objects.into_iter().map(ContainerPiece::plain).collect()))
}

fn embedded<'a>(file: &File<'a>) -> Result<Vec<ContainerPiece<'a>>, Error> {
    let mut members = Vec::new();
    for section in file.sections() {
        let name = section.name().map_err(malformed)?;
        let is_bundled =
            name.strip_prefix(bundle::BUNDLE).is_some_and(|target| !target.starts_with("host-"));
        if is_bundled || GPU_SECTIONS.contains(&name) {
            let bytes = section.data().map_err(malformed)?;
            members.extend((!bytes.is_empty()).then(|| ContainerPiece::plain(bytes)));
        }
    }
    Ok(members)
}

pub fn read(bytes: &[u8], contents: &mut Contents) -> Result<Unit, Error> {
    let file = File::parse(bytes).map_err(malformed)?;
    let mut unit = match disassembly::listing(bytes, contents)? {
        Some(listing) => disassembly::parse(
            &listing,
            &DataImage::new(&file, &objdump::data_addresses(&listing).collect::<Vec<_>>())?,
        ),
        None => DataImage::new(&file, &[])?.raw_unit(|_| false),
    };
    unit.arch = Some(format!("{:?}", file.architecture()).to_lowercase());
    Ok(unit)
}
