//! The instruction classes of GCN, CDNA and RDNA.

use super::InstructionClass::{self, *};
use super::Operation;
use crate::lex;

pub fn operation(opcode: &str) -> Operation {
    const PREFIXES: &[(InstructionClass, &str)] = &[
        // From gfx12 on a barrier is a signal and a wait. Only the wait counts as one.
        (
            Other,
            "s_barrier_signal s_nop s_clause s_delay s_sendmsg s_set_ s_setprio s_sleep s_inst_ s_code_end",
        ),
        (Barrier, "s_barrier"),
        (Wait, "s_wait buffer_gl buffer_wb buffer_inv global_wb global_inv"),
        (Branch, "s_branch s_cbranch"),
        (Call, "s_swappc s_call"),
        (Return, "s_endpgm s_setpc s_trap"),
        (Matrix, "v_mfma v_smfmac v_wmma v_swmmac"),
        (
            Warp,
            "v_readlane v_readfirstlane v_writelane v_permlane ds_swizzle ds_permute ds_bpermute",
        ),
        (Convert, "v_cvt s_cvt"),
        (Move, "v_mov s_mov v_dual_mov v_accvgpr v_cndmask v_dual_cndmask s_cselect s_getpc"),
    ];
    if let Some(class) = InstructionClass::look_up(PREFIXES, |prefix| opcode.starts_with(prefix)) {
        return class.into();
    }
    let space = match opcode.split('_').next().unwrap_or_default() {
        "global" => "global",
        "flat" => "generic",
        "scratch" => "local",
        "ds" => "shared",
        "buffer" | "tbuffer" => "buffer",
        "image" => "texture",
        "s" => "scalar",
        "v" => {
            return if lex::contains_any(opcode, &["_f16", "_f32", "_f64", "_bf16"]) {
                Float
            } else {
                Integer
            }
            .into();
        }
        _ => return Other.into(),
    };
    let has = |words: &[&str]| lex::contains_any(opcode, words);
    match () {
        _ if has(&["_load", "_read", "_sample"]) => Load.of(space, width(opcode)),
        _ if has(&["_store", "_write"]) => Store.of(space, width(opcode)),
        _ if has(&["_atomic", "ds_"]) => Atomic.into(),
        _ => if space == "scalar" { Integer } else { Other }.into(),
    }
}

/// `b64` for `dwordx2` and for `b64`; `b32x2` for the two addresses of `ds_read2_b32`.
fn width(opcode: &str) -> String {
    let bits = opcode.split('_').find_map(|part| match part {
        "byte" | "ubyte" | "sbyte" => Some(8),
        "short" | "ushort" | "sshort" => Some(16),
        "dword" => Some(32),
        _ => match part.strip_prefix("dwordx") {
            Some(words) => lex::number(words)?.checked_mul(32),
            None => lex::number(part.strip_prefix(['b', 'u', 'i'])?),
        },
    });
    let is_pair = lex::contains_any(opcode, &["read2", "write2", "2addr"]);
    bits.map_or("?".to_owned(), |bits| format!("b{bits}{}", if is_pair { "x2" } else { "" }))
}
