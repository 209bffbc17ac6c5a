//! How many bytes a call moves. A receive says only how many it has room for, and so has none.

use std::ffi::c_int;

use crate::interpose::real;

/// Where a call's arguments say its size: a count, and then its datatype.
#[derive(Clone, Copy)]
pub struct Payload {
    count: usize,
    /// Whether a rank follows, which is negative for a partner that is not there.
    has_partner: bool,
}

impl Payload {
    /// Only for arguments that every rank must give, since a bad datatype would end the program.
    pub const fn of(name: &str) -> Option<Payload> {
        let (count, has_partner) = match name.as_bytes() {
            b"Send" | b"Bsend" | b"Ssend" | b"Rsend" | b"Isend" | b"Ibsend" | b"Issend"
            | b"Irsend" | b"Sendrecv" | b"Sendrecv_replace" | b"Put" | b"Get" | b"Accumulate"
            | b"Rput" | b"Rget" | b"Raccumulate" | b"Bcast" | b"Ibcast" => (1, true),
            b"Reduce" | b"Ireduce" | b"Allreduce" | b"Iallreduce" | b"Scan" | b"Iscan"
            | b"Exscan" | b"Iexscan" | b"File_read" | b"File_write" | b"File_read_all"
            | b"File_write_all" | b"File_iread" | b"File_iwrite" => (2, false),
            b"File_read_at" | b"File_write_at" | b"File_read_at_all" | b"File_write_at_all"
            | b"File_iread_at" | b"File_iwrite_at" => (3, false),
            b"Allgather" | b"Iallgather" | b"Alltoall" | b"Ialltoall" => (4, false),
            _ => return None,
        };
        Some(Payload { count, has_partner })
    }

    /// # Safety
    /// They are the arguments of a call that has succeeded, from Fortran or else from C.
    pub unsafe fn bytes(self, arguments: &[usize], is_fortran: bool) -> Option<u64> {
        // SAFETY: the caller's promise. Fortran passes each number's address.
        let number = |at: usize| unsafe {
            if is_fortran { *(arguments[at] as *const c_int) } else { arguments[at] as c_int }
        };
        if number(self.count) <= 0 || self.has_partner && number(self.count + 2) < 0 {
            return None;
        }
        // Wide enough for a Fortran with 8-byte integers. C ignores the third argument.
        let (mut size, mut status) = (0i64, 0i64);
        type TypeSize = unsafe extern "C" fn(usize, *mut i64, *mut i64);
        let real = if is_fortran { real!(pmpi_type_size_) } else { real!(PMPI_Type_size) };
        // SAFETY: MPI has just accepted that datatype.
        unsafe { real.optional::<TypeSize>()?(arguments[self.count + 1], &mut size, &mut status) };
        Some(u64::try_from(size as c_int).ok()? * number(self.count) as u64)
    }
}
