//! Input that cannot be read gets exit code 2 and a message that names the cause, never a verdict.

use std::fs;

use super::Folder;

#[track_caller]
fn refuses(folder: &Folder, bytes: &[u8], words: &str) {
    fs::write(folder.file("bad"), bytes).unwrap();
    for action in ["diff bad bad", "stats bad"] {
        let ran = folder.code(action);
        assert!(
            ran.code == 2 && ran.out.is_empty() && ran.err.contains(words),
            "{action}: {}{}",
            ran.out,
            ran.err
        );
    }
}

#[test]
fn text_that_is_no_listing() {
    let folder = Folder::new();
    let fixture = |name| fs::read(folder.file(name)).unwrap();
    refuses(&folder, b"", "is empty");
    refuses(&folder, b" \n\n", "is empty");
    refuses(&folder, b"nvcc fatal   : No input files specified\n", "none of these");
    refuses(&folder, &fixture("kernels.cpp"), "none of these");
    refuses(&folder, &[0x89, b'P', b'N', b'G', 0, 1, 2], "none of these");
    refuses(&folder, b".version 8.5\n.target sm_80\n", "no kernel or function");
    refuses(&folder, &[&fixture("julia.ptx")[..], b"\0 more"].concat(), "holds a NUL byte");
    refuses(&folder, b"\tcode for sm_80\n", "no kernel or function");
    for (name, length) in [
        ("julia.ptx", 2000),
        ("julia.sass", 4500),
        ("portable.ll", 2000),
        ("triton.s", 900),
        ("opencl.spvasm", 9000),
        ("smooth.jlir", 2000),
        ("host.s", 900),
    ] {
        refuses(&folder, &fixture(name)[..length], "was it cut short?");
    }
    let nested = format!(
        ".version 8.5\n.entry _Z1f{}i{}() {{ ret; }}",
        "1AI".repeat(50_000),
        "E".repeat(50_000)
    );
    refuses(&folder, nested.as_bytes(), "nests deeper than the limit of 1024 levels");
}

#[test]
fn damaged_binaries() {
    let folder = Folder::new();
    let fixture = |name| fs::read(folder.file(name)).unwrap();
    let patched = |name, at: usize, patch: &[u8]| {
        let mut bytes = fixture(name);
        bytes[at..at + patch.len()].copy_from_slice(patch);
        bytes
    };
    for (name, format) in [
        ("suite.cu12.lz4.fatbin", "fatbin"),
        ("externs.cu13.sm_80.cubin", "cubin"),
        ("portable.gfx90a.hsaco", "AMD code object"),
        ("portable.bundle.compressed.hipfb", "offload bundle"),
        ("vulkan.spv", "SPIR-V"),
    ] {
        refuses(&folder, &fixture(name)[..2001], &format!("malformed {format}"));
    }
    // The size that each says it unpacks to.
    refuses(
        &folder,
        &patched("suite.cu12.lz4.fatbin", 16 + 56, &(1u64 << 40).to_le_bytes()),
        "the limit for a file of this size",
    );
    refuses(
        &folder,
        &patched("portable.bundle.compressed.hipfb", 12, &u32::MAX.to_le_bytes()),
        "the limit for a file of this size",
    );
    refuses(
        &folder,
        &patched("portable.bundle.compressed.hipfb", 12, &100u32.to_le_bytes()),
        "does not unpack to the 100 bytes",
    );
}

#[test]
fn a_disassembler_that_never_ends_is_stopped() {
    let folder = Folder::new();
    let log = folder.shell(
        "printf '#!/bin/sh\\nwhile :; do :; done\\n' >spin; chmod +x spin
         KERNSCOPE_NVDISASM=./spin KERNSCOPE_TOOL_SECONDS=1 kernscope code show externs.cu13.sm_80.cubin || echo \"exit $?\"",
    );
    assert!(log.starts_with("exit 2") && log.contains("Its limit was 1 s of CPU time"), "{log}");
}

#[test]
fn a_large_binary_is_listed_without_its_disassembler() {
    let folder = Folder::new();
    let log = folder.shell(
        "cp externs.cu13.sm_80.cubin large; truncate -s 9M large; export KERNSCOPE_NVDISASM=/bin/false
         kernscope code list large 2>&1; kernscope code list --json large 2>/dev/null || echo \"exit $?\"",
    );
    assert!(log.contains("was not disassembled") && log.contains("SASS sm_80  kernel"), "{log}");
    assert!(log.contains("exit 2"), "{log}");
}

#[test]
fn requests_that_cannot_be_met() {
    let folder = Folder::new();
    fs::write(folder.file("k.bc"), b"BC\xc0\xde").unwrap();
    for (arguments, words) in [
        ("diff julia.ptx portable.ll", "cannot compare PTX with LLVM IR"),
        ("diff julia.ptx absent.ptx", "cannot read absent.ptx"),
        ("stats .", "it is a folder"),
        ("diff portable.ll portable.ll -k blocks", "there is block_sum, convolve, sweep"),
        ("list julia.ptx --level sass", "the file has PTX sm_80"),
        ("show k.bc", "llvm-dis was not found"),
        ("browse julia.ptx", "needs a terminal"),
    ] {
        let ran = folder.code_without_tools(arguments);
        assert!(ran.code == 2 && ran.err.contains(words), "{arguments}: {}", ran.err);
    }
}
