//! The instruction classes of PTX and SASS.

use super::InstructionClass::{self, *};
use super::Operation;
use crate::instruction::sass_access_bits;
use crate::lex;

pub fn ptx(opcode: &str) -> Operation {
    const TABLE: &[(InstructionClass, &str)] = &[
        (Load, "ld ldu ldmatrix tex tld4 suld cp"),
        (Store, "st stmatrix sust"),
        (Atomic, "atom red sured"),
        (Matrix, "mma wmma wgmma tcgen05 movmatrix"),
        (Barrier, "bar barrier"),
        (Wait, "membar fence mbarrier"),
        (Warp, "shfl vote match redux activemask elect"),
        (Branch, "bra brx"),
        (Call, "call"),
        (Return, "ret exit trap"),
        (Convert, "cvt cvta"),
        (Move, "mov selp slct prmt"),
    ];
    let mut parts = opcode.split('.');
    let family = parts.next().unwrap_or_default();
    let is_type = |part: &&str| {
        let digits = part.trim_start_matches(['b', 'f', 's', 'u']);
        digits.len() < part.len() && digits.starts_with(|c: char| c.is_ascii_digit())
            || *part == "pred"
    };
    let data_type = parts.clone().rfind(is_type);
    match InstructionClass::look_up(TABLE, |word| word == family) {
        Some(Barrier) if opcode.contains(".warp") => Warp.into(),
        Some(Load | Matrix) if lex::contains_any(opcode, &[".wait", ".fence"]) => Wait.into(),
        Some(Matrix) if lex::contains_any(opcode, &[".commit", "alloc"]) => Other.into(),
        Some(Load) if family == "cp" && !opcode.contains(".shared") => Other.into(),
        Some(Load) if family == "cp" => Load.of("global", "async"),
        Some(class @ (Load | Store)) => {
            let spaces = [
                (".global", "global"),
                (".shared", "shared"),
                (".local", "local"),
                (".const", "constant"),
                (".param", "parameter"),
            ];
            let space =
                spaces.iter().find(|(word, _)| opcode.contains(word)).map(|&(_, space)| space);
            let implied = if family.ends_with("matrix") {
                "shared"
            } else if family.starts_with(['t']) || family.starts_with("su") {
                "texture"
            } else {
                "generic"
            };
            let lanes =
                parts.find_map(|part| part.strip_prefix('v').filter(|lanes| lex::is_digits(lanes)));
            class.of(
                space.unwrap_or(implied),
                format!(
                    "{}{}",
                    data_type.unwrap_or("?"),
                    lanes.map_or(String::new(), |lanes| format!("x{lanes}"))
                ),
            )
        }
        Some(class) => class.into(),
        None => {
            data_type.map_or(Other, |name| if name.contains('f') { Float } else { Integer }).into()
        }
    }
}

pub fn sass(opcode: &str) -> Operation {
    const TABLE: &[(InstructionClass, &str)] = &[
        (Load, "LD LDG LDGSTS LDS LDSM LDL LDC LDCU ULDC TEX TEXS TLD TLDS TLD4 SULD UTMALDG"),
        (Store, "ST STG STS STSM STL SUST UTMASTG"),
        (Atomic, "ATOM ATOMG ATOMS RED REDG SUATOM SURED"),
        (Barrier, "BAR"),
        (Wait, "MEMBAR DEPBAR LDGDEPBAR ERRBAR FENCE CCTL SYNCS"),
        (Warp, "SHFL VOTE VOTEU MATCH REDUX WARPSYNC BSSY BSYNC BREAK SSY SYNC PBK ELECT"),
        (Branch, "BRA BRX BRXU JMP JMX BRK"),
        (Call, "CALL CAL JCAL"),
        (Return, "RET EXIT BPT KILL"),
        (Convert, "F2F F2FP F2I F2IP I2F I2FP I2I I2IP FRND UF2F UF2I UI2F UI2FP"),
        (Move, "MOV MOV32I UMOV SEL USEL FSEL PRMT UPRMT S2R S2UR CS2R R2UR R2P P2R BMOV LEPC"),
        (Integer, "FLO UFLO POPC UPOPC BREV BFE BFI BMSK SGXT"),
    ];
    const PREFIXES: &[(InstructionClass, &str)] = &[
        (Float, "F D H MUFU RRO UF"),
        (Integer, "I UI LOP ULOP PLOP UPLOP PSETP LEA ULEA SH USH XMAD VI VAB VADD"),
    ];
    let family = opcode.split('.').next().unwrap_or(opcode);
    match InstructionClass::look_up(TABLE, |word| word == family) {
        Some(class @ (Load | Store)) => {
            let space = match family {
                "LD" | "ST" => "generic",
                "LDG" | "STG" | "LDGSTS" | "UTMALDG" | "UTMASTG" => "global",
                "LDS" | "STS" | "LDSM" | "STSM" => "shared",
                "LDL" | "STL" => "local",
                "LDC" | "LDCU" | "ULDC" => "constant",
                _ => "texture",
            };
            class.of(space, format!("b{}", sass_access_bits(opcode)))
        }
        Some(class) => class.into(),
        None if family.ends_with("MMA") => Matrix.into(),
        None if opcode.starts_with("IMAD.MOV") => Move.into(),
        None => InstructionClass::look_up(PREFIXES, |prefix| family.starts_with(prefix))
            .unwrap_or(Other)
            .into(),
    }
}
